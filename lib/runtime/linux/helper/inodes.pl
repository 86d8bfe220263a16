# Reads and changes inodes through handles: descriptors that only name an inode, and that never follow a link.
use strict;
use warnings;

my ( $STATX, $OPENAT, $CLOSE, $GETXATTR, $LGETXATTR, $SETXATTR, $REMOVEXATTR ) =
  @number{qw(statx openat close getxattr lgetxattr setxattr removexattr)};
my ( $AT_FDCWD, $AT_SYMLINK_NOFOLLOW, $AT_NO_AUTOMOUNT, $AT_EMPTY_PATH ) = ( -100, 0x100, 0x800, 0x1000 );
my ( $BY_NAME, $ALL_FIELDS ) = ( $AT_SYMLINK_NOFOLLOW | $AT_NO_AUTOMOUNT, 0xfff );
my ( $ACCESS, $DEFAULTS ) = map { "system.posix_acl_$_" } qw(access default);
my ( $TYPE, $FOLDER, $FILE, $LINK, $SPECIAL_BITS ) = map { oct } qw(170000 40000 100000 120000 7000);
my ( $statx, $xattr, $no_name, $parent ) = ( "\0" x 256, "\0" x 65_536, q{}, getppid );
# The kernel clears as many bytes as it is offered, so this grows only when an ACL needs it.
my $acl_size = 256;

sub errno_is { my @names = @_; return scalar grep { $! == $number{$_} } @names }
sub is_missing { return errno_is(qw(ENOENT ENOTDIR ENAMETOOLONG)) }

# A user's FUSE mount refuses even root, and so may a remote file system.
sub is_hidden { return errno_is(qw(EACCES ENOTCONN ESTALE)) }

sub open_handle {
    my ( $folder, $name, $flags ) = @_;
    my $handle = syscall $OPENAT, $folder, "$name", $flags // $number{handle};
    return $handle < 0 ? undef : $handle;
}

sub close_handle { my ($handle) = @_; return syscall $CLOSE, $handle }

# Takes one of Node's handles, which Node has already opened with care.
sub with_handle {
    my ( $path, $work ) = @_;
    my $handle = open_handle( $AT_FDCWD, $path, $number{O_PATH} ) // die system_error('cannot share a descriptor');
    my @result = $work->($handle);
    close_handle($handle);
    return @result;
}

# The layout of struct statx is the same on every machine.
sub stat_handle {
    my ($handle) = @_;
    return if syscall( $STATX, $handle, $no_name, $AT_EMPTY_PATH, $ALL_FIELDS, $statx ) < 0;
    my %inode = ( handle => $handle, path => "$self/fd/$handle" );
    @inode{qw(kind links uid gid mode number size accessed born changed modified device)} =
      unpack '@16 a14 @16 L3 S @32 Q2 @64 a12 @80 q @96 a12 @112 a12 @136 a8', $statx;
    $inode{type} = $inode{mode} & $TYPE;
    return \%inode;
}

# Empty where the inode has none.
sub read_acl {
    my ( $path, $name ) = @_;
    my $size = syscall $GETXATTR, $path, $name, $xattr, $acl_size;
    return substr $xattr, 0, $size if $size >= 0;
    my $errno = 0 + $!;
    return q{} if $errno == $number{ENODATA} || $errno == $number{ENOTSUP};
    return if $errno != $number{ERANGE} || $acl_size == length $xattr;
    $acl_size *= 4;
    return read_acl( $path, $name );
}

sub read_inode {
    my $inode = stat_handle(shift) or return;
    my ( $path, $type ) = @{$inode}{qw(path type)};
    $inode->{access}   = $type == $LINK   ? q{} : read_acl( $path, $ACCESS ) // return;
    $inode->{defaults} = $type == $FOLDER ? read_acl( $path, $DEFAULTS ) // return : q{};
    return $inode;
}

sub describe { my ($inode) = @_; return ( "@{$inode}{qw(mode uid gid links)}", @{$inode}{qw(access defaults)} ) }

# The owner first: until then the old one could undo the rest.
sub change_inode {
    my ( $inode, $mode, $uid, $gid, $access, $defaults ) = @_;
    my $path = $inode->{path};
    exit 1 if getppid != $parent;    # Node held the host's lock
    if ( $uid != $inode->{uid} || $gid != $inode->{gid} ) {
        # The old owner may have made it setgid since we read it, and chown does not always clear that.
        return if !( chown( $uid, $gid, $path ) && chmod $mode & $inode->{mode}, $path );
    }
    my $is_set = syscall( $SETXATTR, $path, $ACCESS, $access, length $access, 0 ) == 0;
    # Three entries are a plain mode, which needs no support for ACLs.
    return if !$is_set && !( $! == $number{ENOTSUP} && length $access == 28 );
    if ( length $defaults ) { return if syscall( $SETXATTR, $path, $DEFAULTS, $defaults, length $defaults, 0 ) < 0 }
    elsif ( $inode->{type} == $FOLDER ) {
        return if syscall( $REMOVEXATTR, $path, $DEFAULTS ) < 0 && !errno_is(qw(ENODATA ENOTSUP));
    }
    return $is_set && !( ( $mode | $inode->{mode} ) & $SPECIAL_BITS ) || chmod $mode, $path;
}

sub read_handles {
    my @paths = @_;
    my $read = sub { describe( read_inode(shift) // die system_error('cannot read an ACL') ) };
    return map { with_handle( $_, $read ) } @paths;
}

sub change_handles {
    my @request = @_;
    my $failure;
    while ( my ( $path, $numbers, @acls ) = splice @request, 0, 4 ) {
        my @wanted = ( split( / /, $numbers ), @acls );
        my $change = sub {
            my $inode = stat_handle(shift);
            $failure //= system_error('cannot set the permissions') if !( $inode && change_inode( $inode, @wanted ) );
        };
        with_handle( $path, $change );
    }
    die $failure if $failure;
    return;
}
