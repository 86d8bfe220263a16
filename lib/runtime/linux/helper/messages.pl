# Makes the system calls that Node lacks, for horizon-iac. The other files of this folder follow in the same program.
#
# Descriptor 3 is a socket to Node. A message is a list of byte strings. The message, and each string, starts with its
# length. A request's first string names a sub. The arguments are numbers that differ between machines, by name.
use strict;
use warnings;

my %number = @ARGV;
$_ += 0 for values %number;    # syscall passes a string as a pointer
## no critic (RequireBriefOpen)
open my $node, '+<&=', 3 or exit 1;
binmode $node;
my ( $self, $unsent ) = ( '/proc/' . readlink('/proc/self'), q{} );

sub send_message {
    my @strings = @_;
    $unsent .= pack 'N/a', pack '(N/a)*', @strings;
    flush_messages() if length $unsent > 16_384;
    return;
}

sub flush_messages {
    substr $unsent, 0, syswrite( $node, $unsent ) || exit(1), q{} while length $unsent;
    return;
}

sub read_bytes {
    my ( $count, $bytes ) = ( shift, q{} );
    sysread $node, $bytes, $count - length $bytes, length $bytes or exit while length $bytes < $count;
    return $bytes;
}

sub receive_message {
    flush_messages();
    return unpack '(N/a)*', read_bytes( unpack 'N', read_bytes(4) );
}

# Node's way to hear of a failed system call.
sub system_error { my ($what) = @_; return { errno => 0 + $!, message => "$what: $!" } }

sub serve {
    while ( my ( $name, @arguments ) = receive_message() ) {
        next if eval { send_message( 'done', main->can($name)->(@arguments) ); 1 };
        send_message( 'failed', ref $@ ? @{$@}{qw(errno message)} : ( 0, $@ ) );
    }
    return;
}
