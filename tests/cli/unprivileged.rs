//! Real users without privileges, beside each other and beside root.

use crate::support::{Command, Output, Process, Sandbox, exit};

const FIRST: u32 = 60001;
const SECOND: u32 = 60002;
const GROUP: u32 = 60000;

/// A sandbox that belongs to the first user, with a copy of git-wt that both can run.
struct Machine(Sandbox);

impl Machine {
    fn new(set_up: &str) -> Self {
        let repo = Sandbox::new();
        repo.sh(&format!(
            "mkdir ../bin; cp \"$(command -v git-wt)\" ../bin; git config --global safe.directory '*'
            chmod a+rx ..; {set_up}; find .. -depth -exec chown -h {FIRST}:{GROUP} {{}} +"
        ));
        Self(repo)
    }

    fn shell(&self, user: u32, script: &str) -> Command {
        let become_user = format!("setpriv --reuid {user} --regid {user} --groups {GROUP}");
        self.0
            .shell(&format!(
                r#"PATH=$SANDBOX/bin:${{PATH#*:}} GIT_WT_OWNER=user-{user} exec {become_user} sh -ec "$0""#
            ))
            .arg(script)
    }

    #[track_caller]
    fn ok(&self, user: u32, script: &str) -> Output {
        self.shell(user, script).ok()
    }

    /// Leaves, as a container would, a directory of root's in the task.
    fn with_roots(directory: &str, permissions: &str) -> Self {
        let machine = Self::new("true");
        machine.ok(FIRST, &format!("mkdir -p -m 777 $(git wt acquire task)/{directory}"));
        machine
            .0
            .place_of("task")
            .join(directory)
            .sh(&format!("mkdir root; echo rows >root/db; chmod {permissions} root"));
        machine
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.shell(FIRST, "git wt recover").run();
        self.0.beside(".").sh("find . -exec chown -h 0 {} ';' -type d -exec chmod u+rwx {} ';'");
    }
}

#[test]
#[ignore = "needs root, to become other users"]
fn an_unreadable_file_stops_what_would_lose_it() {
    let machine = Machine::new("true");
    machine.ok(FIRST, "cd $(git wt acquire task); git wt checkpoint; echo work | tee notes .env");
    for (file, commands) in
        [("notes", &["release --force", "checkpoint -w", "restore @1 -w"][..]), (".env", &["release --force"])]
    {
        machine.ok(FIRST, &format!("chmod 0 ../repo.wt/task/{file}"));
        for command in commands {
            machine
                .shell(FIRST, &format!("git wt {command} task"))
                .exits(exit::FATAL)
                .says(file)
                .says("Permission denied");
        }
        machine.ok(FIRST, &format!("chmod 600 ../repo.wt/task/{file}"));
    }
    machine
        .ok(FIRST, "git wt release --force task; git wt recover; cd $(git wt undo); cat notes .env")
        .prints("work\nwork");
}

#[test]
#[ignore = "needs root, to become other users"]
fn read_only_directories_go_and_come_back() {
    let machine = Machine::new("true");
    let modes = "stat -c '%a %n' notes scratch scratch/db src; cat notes/a scratch/db/a";
    let before = machine.ok(FIRST, &format!(
        "cd $(git wt acquire -q task); mkdir -p notes scratch/db node_modules/a; echo work | tee notes/a scratch/db/a >node_modules/a/b
        chmod 555 notes scratch scratch/db node_modules/a src; {modes}"
    ));
    machine.ok(FIRST, "git wt release --force task; git wt recover; git wt acquire next; git wt pool drain");
    assert_eq!(machine.ok(FIRST, &format!("cd $(git wt undo); {modes}")).text(), before.text());
    machine.ok(FIRST, "git wt doctor --deep").prints("pass");
}

#[test]
#[ignore = "needs root, to become other users"]
fn a_closed_directory_of_roots_is_saved_by_a_rename_and_comes_back() {
    let machine = Machine::with_roots("scratch", "700");
    machine
        .ok(FIRST, "git wt release task; git wt recover; git wt gc --expire 0s; git wt undo; git wt doctor --deep")
        .prints("pass");
    assert_eq!(machine.0.place_of("task").read("scratch/root/db"), "rows");
}

#[test]
#[ignore = "needs root, to become other users"]
fn what_root_has_built_holds_up_no_other_task() {
    let machine = Machine::with_roots("node_modules", "755");
    machine.ok(FIRST, "git wt release task; git wt recover").says("Permission denied");
    machine.ok(FIRST, "cd $(git wt acquire next); test ! -e node_modules; git wt release");
    machine.ok(FIRST, "git wt doctor").prints("waiting to be deleted");
}

#[test]
#[ignore = "needs root, to become other users"]
fn another_users_process_blocks_nothing_but_its_lease_does() {
    let machine = Machine::new("true");
    machine.ok(FIRST, "git wt acquire task; git wt acquire leased");
    let mut stranger = Process::of(machine.shell(SECOND, "cd ../repo.wt/task; exec cat"));
    stranger.ask("ready");
    machine.ok(FIRST, &format!("git wt lease take leased --pid {}; git wt release --kill task", stranger.pid()));
    machine.shell(FIRST, "git wt release leased").exits(exit::BUSY).says(&stranger.pid());
    assert_eq!(stranger.ask("alive"), "alive");
}

#[test]
#[ignore = "needs root, to become other users"]
fn a_repository_that_one_may_only_read_can_be_asked_but_not_changed() {
    let machine = Machine::new("git config core.sharedRepository 0640");
    machine.ok(FIRST, "cd $(git wt acquire task); echo work >notes; git wt checkpoint; git wt recover");
    machine.ok(FIRST, &format!("chgrp -R {GROUP} ..; chmod -R g-w .."));
    for command in [
        "list",
        "show task",
        "path task",
        "log",
        "archive list",
        "checkpoint diff -w task @1",
        "release -fn --any-owner task",
        "doctor",
    ] {
        machine.ok(SECOND, &format!("git wt {command}"));
    }
    for command in ["acquire other", "release -f --any-owner task", "checkpoint -w task"] {
        machine.shell(SECOND, &format!("git wt {command}")).exits(exit::FATAL).says("Permission denied");
    }
    machine.ok(FIRST, "git wt doctor --deep; cat ../repo.wt/task/notes").prints("pass\nwork");
}

#[test]
#[ignore = "needs root, to become other users"]
fn setup_accepts_a_read_only_prefix_that_has_everything() {
    let machine = Machine::new("git wt setup --prefix ../prefix");

    machine.ok(FIRST, "chmod -R a-w ../prefix; git wt setup --prefix ../prefix --json").prints("unchanged");
}

#[test]
#[ignore = "needs root, to become other users"]
fn a_group_shares_a_repository() {
    let machine =
        Machine::new("git config core.sharedRepository group; chmod -R g+w ..; find .. -type d -exec chmod g+s {} +");
    let work = |name: &str| {
        format!(
            "cd $(git wt acquire {name}); echo {name} | tee {name} .env; git wt checkpoint --with .env; git add {name}; git commit -qm {name}"
        )
    };
    for (user, name) in [(FIRST, "one"), (SECOND, "two"), (FIRST, "three"), (SECOND, "four")] {
        machine.ok(user, &work(name));
    }
    machine.ok(SECOND, "git wt land two; git wt release four; git wt recover");
    machine.ok(FIRST, "git wt land one; git wt recover; git wt gc; git wt archive show four");
    // The files of a worktree follow the umask, as with git, so settling this takes the one who owns them.
    let killed_once_committed = "strace -o /dev/null -e inject=fdatasync:signal=KILL:when=2 git-wt release three";
    machine.shell(FIRST, killed_once_committed).exits(exit::KILLED);
    machine.shell(SECOND, "git wt recover").exits(exit::FATAL).says("Permission denied");
    machine.ok(FIRST, "git wt recover").says("finished");
    machine.ok(SECOND, &format!("cd $(git wt undo); cat .env; {}", work("five"))).prints("four");
    for user in [FIRST, SECOND] {
        machine.ok(user, "git wt list; git wt recover; git wt doctor --deep; git fsck; cat one two").prints("pass");
    }
}
