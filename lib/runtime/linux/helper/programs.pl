# Runs a program for Node, whose own fork takes longer the more memory it holds.
use strict;
use warnings;

# Returns its status, or -1 if it was killed, and all that it printed.
sub run_program {
    my @argv = @_;
    my $pid  = open( my $output, q{-|} ) // die system_error("cannot run $argv[0]");
    if ( !$pid ) {
        open STDERR, '>&', \*STDOUT or exit 127;
        exec { $argv[0] } @argv or exit 127;
    }
    my $printed = do { local $/ = undef; readline $output };
    close $output;
    return ( $? & 127 ? -1 : $? >> 8, $printed // q{} );
}
