# ansible-playbook -i INVENTORY cgfence.yml -e package=cgfence_0.1.0_amd64.deb
- name: Install and configure cgfence
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Copy the settings
      ansible.builtin.copy: {src: cgfenced.yaml, dest: /etc/cgfence/, mode: "0644", directory_mode: "0755"}
      register: copied

    - name: Copy the package
      ansible.builtin.copy: {src: "{{ package }}", dest: /var/cache/cgfence.deb, mode: "0644"}

    - name: Install it, which also starts the daemon
      ansible.builtin.apt: {deb: /var/cache/cgfence.deb}

    - name: Apply the settings, and fail if they or the bundle are refused
      ansible.builtin.command: cgfence reload
      when: copied.changed

    - name: Have a test denial prove enforcement
      ansible.builtin.command: cgfence doctor
      changed_when: false
