# Reads many paths. Each name is opened on its own, below the handle of its folder.
use strict;
use warnings;

# A file's owner can hold a lease on it, which must neither hold us up nor stop the run.
sub content_of {
    my ( $inode, $limit, $folder, $name ) = @_;
    return readlink("$self/fd/$folder/$name") // () if $inode->{type} == $LINK;
    return if $inode->{type} != $FILE || $inode->{size} > $limit;
    sysopen my $file, $inode->{path}, $number{O_NONBLOCK} or return errno_is('EAGAIN') ? () : die system_error($name);
    defined sysread $file, my $content, $inode->{size} or die system_error($name);
    return $content;
}

# Takes each path with the most of its content to read, or 0. Sends a message for each that exists and root can see.
sub read_paths {
    my @request = @_;
    my @held    = ( [ q{}, open_handle( $AT_FDCWD, q{/} ) ] );
    while ( my ( $path, $limit ) = splice @request, 0, 2 ) {
        close_handle( pop(@held)->[1] ) while index( $path, "$held[-1][0]/" ) != 0;
        my ( @names, $handle ) = split m{/}, substr $path, 1 + length $held[-1][0];
        for my $name (@names) {
            $handle = open_handle( $held[-1][1], $name ) // last;
            push @held, [ "$held[-1][0]/$name", $handle ];
        }
        my $inode = $held[-1][0] eq $path && read_inode($handle);
        die system_error($path) if !$inode && !is_missing() && !is_hidden();
        next                    if !$inode;
        my @content = $limit ? content_of( $inode, $limit, $held[-2][1], $names[-1] ) : ();
        send_message( 'inode', $path, describe($inode), @content );
    }
    close_handle( $_->[1] ) for @held;
    return;
}
