# The benchmark's peer. To spare Ansible a round trip for each of some 470 files and 1,270 ACL entries, the files come
# ready-made in one archive, and the ACLs in one call.
- hosts: all
  gather_facts: false
  tasks:
    - name: Make the groups
      ansible.builtin.group: { name: "{{ item.name }}", gid: "{{ item.gid }}" }
      loop: "{{ local_groups }}"
    - name: Make the accounts
      ansible.builtin.user:
        name: "{{ item.name }}"
        uid: "{{ item.uid }}"
        group: "{{ item.name }}"
        groups: brains
        comment: "{{ item.comment }}"
        home: "{{ item.home }}"
        shell: /bin/bash
        create_home: false
      loop: "{{ brains }}"
    - name: Enrol the humans
      ansible.builtin.user: { name: "{{ item }}", groups: horizon_humans, append: true }
      loop: "{{ humans }}"
    - name: Make the folders
      ansible.builtin.file:
        path: "{{ item.path }}"
        state: directory
        owner: "{{ item.owner }}"
        group: "{{ item.group }}"
        mode: "{{ item.mode }}"
      loop: "{{ folders }}"
    - name: Put the files in place
      ansible.builtin.unarchive: { src: "{{ archive }}", dest: / }
      register: files
    - name: Read the ACLs
      ansible.builtin.command: { argv: "{{ ['getfacl', '-np'] + acl_paths }}" }
      register: found
      changed_when: false
    - name: Set the ACLs
      ansible.builtin.command: { cmd: setfacl --restore=-, stdin: "{{ acls }}" }
      when: found.stdout != acls
    - name: Start the units
      ansible.builtin.systemd:
        name: "{{ item }}"
        state: started
        enabled: true
        daemon_reload: "{{ files.changed and first == 0 }}"
      loop: [horizon_aios_monitor.service, horizon_aios_retention.timer]
      loop_control: { index_var: first }
