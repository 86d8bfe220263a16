# Parts a file from its other hard links.
use strict;
use warnings;

# cp keeps holes and shares blocks, which is worth a process only for a large file.
my $LARGEST_PLAIN_COPY = 1 << 20;

sub copy_content {
    my ( $source, $copy, $size ) = @_;
    return system( qw(cp --reflink=auto --), map { "$self/fd/" . fileno $_ } $source, $copy ) == 0
      if $size > $LARGEST_PLAIN_COPY;
    # One byte more shows a file that has grown since.
    my $read = sysread( $source, my $content, $size + 1 ) // return;
    return $read == $size && ( syswrite( $copy, $content ) // -1 ) == $size;
}

# Gives the name, in the working directory, an inode of its own with the same content, owner and times.
sub replace_with_copy {
    my ( $original, $name, $staged ) = @_;
    # Without O_NONBLOCK, its owner's lease would hold us up. While it is open, no new one can.
    sysopen my $source, $original->{path}, $number{O_NONBLOCK} or return;
    sysopen my $copy, $staged, $number{create}, oct 600 or return;
    my $times = pack 'l!4', map { unpack 'q L' } @{$original}{qw(accessed modified)};
    return 1
      if copy_content( $source, $copy, $original->{size} )
      && chown( $original->{uid}, $original->{gid}, $copy )
      && chmod( $original->{mode} & oct(777), $copy )
      && syscall( $number{utimensat}, fileno $copy, 0, $times, 0 ) == 0
      && rename $staged, $name;
    unlink $staged;
    return;
}
