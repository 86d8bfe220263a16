# Walks a tree, and reads every inode's owner, mode and ACL. Node decides what each should have. Where it says that a
# decision holds for all inodes that look alike, it is not asked about those. walk.ts describes the options.
use strict;
use warnings;
no warnings 'recursion';    ## no critic (ProhibitNoWarnings)

# The number of levels that keep a handle. Deeper ones are found again through "..".
my $HELD_LEVELS = 256;
# No longer path can be opened, and keeping them whole would take the square of the depth.
my $LONGEST_PATH = 4096;
# A missing entry may have been renamed, so its folder is listed again.
my $MOST_LISTINGS = 8;
# A tree's first questions are mostly alike, so the batches start small.
my ( $FIRST_BATCH, $LARGEST_BATCH ) = ( 16, 512 );
my $ALWAYS = 9**9**9;
my ( %walk, %stops, %watched, %detached, %decisions, @undecided );

sub carry_out {
    my ( $inode, $path, $wanted ) = @_;
    $walk{failure} //= system_error("cannot change $path") if !change_inode( $inode, @{$wanted} );
    return;
}

sub ask_node {
    my @visits = map { ( "@{$_}{qw(handle depth foreign)}", $_->{name}, describe($_) ) } @undecided;
    my @answers;
    if ( @visits && $walk{goes_on} ) {
        send_message( 'visits', $self, @visits );
        ( $walk{goes_on}, @answers ) = receive_message();
    }
    for my $inode ( splice @undecided ) {
        my ( $id, $numbers, @acls ) = splice @answers, 0, 4;
        my $wanted = $numbers && [ split( / /, $numbers ), @acls ];
        $decisions{ $inode->{place} }{ $inode->{look} } //= { id => $id, wanted => $wanted, example => $inode }
          if length $id;
        my $path = delete $inode->{name};
        carry_out( $inode, $path, $wanted ) if $wanted;
        close_handle( $inode->{handle} );
    }
    $walk{batch} *= 2 if $walk{batch} < $LARGEST_BATCH;
    return;
}

# Somebody could link another's file here, let us open it, and unlink it again. So a count of one is not enough.
sub is_only_name {
    my ( $inode, $name ) = @_;
    return if syscall( $STATX, $AT_FDCWD, $name, $BY_NAME, $ALL_FIELDS, $statx ) < 0;
    my ( $links, $number, $changed ) = unpack '@16 L @32 Q @96 a12', $statx;
    return $links == 1 && $number == $inode->{number} && $changed eq $inode->{changed};
}

# Node has an inode's number as a double.
sub is_watched { my ($number) = @_; return $watched{ sprintf '%.0f', $number } }
sub place_of   { my ( $depth, $foreign ) = @_; return ( $depth == 1 ? 'child' : 'deep' ) . $foreign }

# Returns whether it changed the inode. It closes the handle, now or after Node's answer.
sub decide {
    my ( $inode, $path, $depth, $foreign ) = @_;
    my ( $place, $look ) = ( place_of( $depth, $foreign ), "$inode->{kind}$inode->{access}" );
    # A folder's look is like no file's, so visit_names never passes one over.
    $look = pack '(N/a)*', 'folder', $look, $inode->{defaults} if $inode->{type} == $FOLDER;
    my $decision = !( %watched && is_watched( $inode->{number} ) ) && $decisions{$place}{$look};
    my $wanted   = $decision && $decision->{wanted};
    if ( !$decision || $wanted && substr( $path, $walk{top_length} ) =~ $walk{apart} ) {
        @{$inode}{qw(name depth foreign place look)} = ( $path, $depth, $foreign, $place, $look );
        ask_node() if push( @undecided, $inode ) >= $walk{batch};
        return 0;
    }
    $decision->{repeats}++;
    carry_out( $inode, $path, $wanted ) if $wanted;
    close_handle( $inode->{handle} );
    return $wanted;
}

sub open_inode {
    my ( $name, $path ) = @_;
    my $handle = open_handle( $AT_FDCWD, $name );
    my $inode  = defined $handle && read_inode($handle);
    return $inode if $inode;
    my ( $error, $missing, $hidden ) = ( system_error($path), is_missing(), is_hidden() );
    close_handle($handle)           if defined $handle;
    send_message( 'hidden', $path ) if $hidden;
    return $missing ? undef : $hidden ? 0 : die $error;
}

# Nothing if the name is gone. Otherwise whether it changed a file, and the folder that it has entered, if any.
sub visit {
    my ( $name, $folder, $is_copy ) = @_;
    my $path  = "${ $folder->{prefix} }/$name";
    my $inode = open_inode( $name, $path ) // return;
    return 0 if !$inode;
    return close_handle( $inode->{handle} ) && 0 if $inode->{type} == $LINK;
    return visit_folder( $inode, $path, $folder ) if $inode->{type} == $FOLDER;
    if ( $walk{changing} && $inode->{type} == $FILE ) {
        my $detaches = !$is_copy && $inode->{links} > 1 && $detached{ $inode->{uid} };
        if ( $detaches && replace_with_copy( $inode, $name, staged_name() ) ) {
            close_handle( $inode->{handle} );
            return visit( $name, $folder, 1 );
        }
        substr $inode->{kind}, 0, 4, pack 'L', $inode->{links} = 2 if $inode->{links} < 2 && !is_only_name( $inode, $name );
    }
    # On overlayfs only a folder has the device of its mount.
    return decide( $inode, $path, $folder->{below}, $folder->{is_foreign} );
}

# Random, so that nobody who can write the folder can take the name first.
sub staged_name {
    $walk{random} or sysopen $walk{random}, '/dev/urandom', 0 or die system_error('/dev/urandom');
    sysread $walk{random}, my $bytes, 8;
    return $walk{staged} . unpack 'H*', $bytes;
}

sub visit_folder {
    my ( $inode, $path, $above ) = @_;
    if ( $inode->{device} ne $above->{device} ) {
        send_message( 'crossing', $path );
        return close_handle( $inode->{handle} ) && 0 if !( receive_message() )[0];
    }
    # A brain could keep the walk from ending, by making folders ahead of it.
    my $is_newborn = $inode->{born} > $walk{started} + 1 && $inode->{born} <= time + 1;
    $walk{changed} = $ALWAYS if $walk{recursive} && $is_newborn;
    my $enters = $walk{recursive} && !$is_newborn && enter( $inode, $path, $above );
    decide( $inode, $path, $above->{below}, 0 + ( $inode->{device} ne $walk{device} ) );
    return ( 0, $enters && $inode );
}

# Names are opened from the working directory, which is as safe as a handle.
sub enter {
    my ( $folder, $path, $above ) = @_;
    my ( $depth, $prefix ) = @{$above}{qw(below prefix)};
    if ( !chdir $folder->{path} ) {
        is_hidden() or die system_error($path);
        return send_message( 'hidden', $path );
    }
    $path = substr( $path, 0, $LONGEST_PATH ) . '/...' if length $path > $LONGEST_PATH;
    # The levels below a path that was cut share one copy of it.
    $folder->{prefix} = $path eq ${$prefix} ? $prefix : \$path;
    @{$folder}{qw(below is_foreign)} = ( $depth + 1, 0 + ( $folder->{device} ne $walk{device} ) );
    $folder->{held} = open_handle( $AT_FDCWD, q{.} ) // die system_error($path) if $depth < $HELD_LEVELS;
    return 1;
}

sub return_to {
    my ($folder) = @_;
    if ( defined $folder->{held} ) {
        chdir "$self/fd/$folder->{held}" or die system_error('cannot return to a folder');
        $walk{is_lost} = 0;
    }
    elsif ( !$walk{is_lost} ) {
        my $here = chdir(q{..}) && stat_here();
        return if $here && "@{$here}{qw(device number)}" eq "@{$folder}{qw(device number)}";
        # The folder was moved meanwhile, so the walk goes on from the deepest that has a handle.
        @walk{qw(is_lost changed)} = ( 1, $ALWAYS );
    }
    return;
}

sub stat_here { return stat_handle($AT_FDCWD) }

sub list_here {
    my ($folder) = @_;
    opendir my $listing, q{.} or return is_missing() ? () : die system_error( ${ $folder->{prefix} } );
    local $! = 0;
    my @names = readdir $listing;
    # Only errno shows that a list was cut short. A malloc that succeeds may leave ENOMEM there.
    die system_error( ${ $folder->{prefix} } ) if $! && !is_missing() && !errno_is('ENOMEM');
    return @names;
}

sub visit_entries {
    my ($folder) = @_;
    my %passed = map { $_ => 1 } q{.}, q{..}, @{ $stops{ ${ $folder->{prefix} } } // [] };
    for ( 1 .. $MOST_LISTINGS ) {
        my @names  = grep { !$passed{$_} } list_here($folder);
        my @missed = visit_names( $folder, \@names );
        last if !@missed || $walk{is_lost} || !$walk{goes_on};
        @passed{@names} = (1) x @names;
        delete @passed{@missed};
    }
    my $here = !$walk{is_lost} && stat_here();
    my ( $seconds, $nanoseconds ) = $here ? unpack 'q L', $here->{changed} : ( $ALWAYS, 0 );
    $_ > $walk{changed} and $walk{changed} = $_ for 1000 * $seconds + $nanoseconds / 1e6;
    close_handle( $folder->{held} ) if defined $folder->{held};
    return;
}

# What `visit` would do for a file with one name and a known change, in half the time. False for any other inode.
sub repeat_change {
    my ( $name, $folder, $known ) = @_;
    my $path   = "${ $folder->{prefix} }/$name";
    my $handle = syscall $OPENAT, $AT_FDCWD, $name, $number{handle};
    return if $handle < 0;
    my $file   = "$self/fd/$handle";
    my $opened = syscall( $STATX, $handle, $no_name, $AT_EMPTY_PATH, $ALL_FIELDS, $statx ) == 0 && $statx;
    my $access = $opened && read_acl( $file, $ACCESS );
    my $same   = $opened && defined $access && $known->{ substr( $opened, 16, 14 ) . $access };
    my $repeats =
         $same
      && $same->{wanted}
      && $same->{example}{links} == 1
      && substr( $path, $walk{top_length} ) !~ $walk{apart}
      && syscall( $STATX, $AT_FDCWD, $name, $BY_NAME, $ALL_FIELDS, $statx ) == 0
      && $statx eq $opened;
    if ($repeats) {
        $same->{repeats}++;
        $same->{example}{path} = $file;
        carry_out( $same->{example}, $path, $same->{wanted} );
    }
    syscall $CLOSE, $handle;
    return $repeats;
}

# Returns the names that were gone. A file that is known to need no change costs two system calls, and no handle.
sub visit_names {
    my ( $folder, $names ) = @_;
    my $known = $decisions{ place_of( @{$folder}{qw(below is_foreign)} ) } //= {};
    my ( $watches, $no_acl, $changed, @missed ) = ( scalar %watched, $number{ENODATA} );
    for my $name ( @{$names} ) {
        # After a change, the next file most likely needs one too.
        if ($changed) {
            next if !$watches && repeat_change( $name, $folder, $known );
        }
        elsif ( syscall( $STATX, $AT_FDCWD, $name, $BY_NAME, $ALL_FIELDS, $statx ) == 0 ) {
            my $size = syscall $LGETXATTR, $name, $ACCESS, $xattr, $acl_size;
            my $same = ( $size >= 0 || $! == $no_acl )
              && $known->{ substr( $statx, 16, 14 ) . ( $size > 0 ? substr $xattr, 0, $size : q{} ) };
            if ( $same && !$same->{wanted} && !( $watches && is_watched( unpack '@32 Q', $statx ) ) ) {
                $same->{repeats}++;
                next;
            }
        }
        ( $changed, my $entered ) = visit( $name, $folder );
        push @missed, $name if !defined $changed;
        if ($entered) {
            visit_entries($entered);
            return_to($folder);
        }
        last if $walk{is_lost} || !$walk{goes_on};
    }
    return @missed;
}

# Returns the latest ctime of a folder, in milliseconds, and then each decision's id with the number of its repeats.
sub walk {
    my ( $handle, $top, $recursive, $changing, $apart, $staged, $watched, $detached, @stops ) = @_;
    %walk = ( recursive => $recursive, changing => $changing, apart => qr/$apart/, staged => $staged, goes_on => 1 );
    @walk{qw(started changed batch top_length)} = ( time, 0, $FIRST_BATCH, length $top );
    %watched  = map { $_ => 1 } split / /, $watched;
    %detached = map { $_ => 1 } split / /, $detached;
    ( %stops, %decisions ) = ();
    m{\A(.*)/(.*)\z}s and push @{ $stops{$1} }, $2 for @stops;
    my $start = sub {
        my $root = stat_handle(shift) // return send_message( 'hidden', $top );
        $walk{device} = $root->{device};
        visit_entries($root) if enter( $root, $top, { below => 0, prefix => \q{} } );
    };
    with_handle( $handle, $start );
    ask_node();
    chdir q{/};
    die $walk{failure} if $walk{failure};
    my @repeated = grep { $_->{repeats} } map { values %{$_} } values %decisions;
    return ( $walk{changed} == $ALWAYS ? 'Infinity' : $walk{changed}, map { @{$_}{qw(id repeats)} } @repeated );
}
