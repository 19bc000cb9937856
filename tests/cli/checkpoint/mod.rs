//! `git wt checkpoint`: what it records, and what it leaves alone.

mod acquire;
mod background;
mod crash;
mod file_store;
mod keeping;
mod random_states;
mod repository_kinds;
mod restore;
mod safety;
mod timeline;

use serde_json::{Value, json};

use crate::support::{Command, Dir, Sandbox, column, exit, strings};

/// Changes what `fixtures/work/dirty.sh` leaves, in the files and in the index. It leaves ignored files alone.
const LATER_WORK: &str = "
    git update-index --no-assume-unchanged src/main.c
    rm -r src/notes src/added.c
    echo later | tee -a README.md src/main.c src/lib/util.c src/notes
    chmod -x src/lib/deep.c
    git add README.md src/intended.c src/notes
    mkdir -p src/later/deep
    echo later >src/later/deep/new.c";

impl Dir {
    /// Runs `git wt checkpoint <arguments>`, which must succeed, and returns the id.
    #[track_caller]
    fn checkpoint(&self, arguments: &str) -> String {
        self.wt("checkpoint").words(arguments).ok().text()
    }

    /// Checkpoints a state in which `README.md` is this line.
    #[track_caller]
    fn checkpoint_of(&self, readme: &str, arguments: &str) -> String {
        std::fs::write(self.join("README.md"), format!("{readme}\n")).unwrap();
        self.checkpoint(arguments)
    }

    /// Prepares `git wt restore <checkpoint>`.
    fn restore(&self, checkpoint: &str) -> Command {
        self.wt("restore").arg(checkpoint)
    }

    #[track_caller]
    fn timeline(&self) -> Value {
        self.wt("checkpoint list").result()["timeline"].take()
    }

    /// The entries of one kind in the timeline.
    #[track_caller]
    fn timeline_of(&self, kind: &str) -> Value {
        self.timeline().as_array().unwrap().iter().filter(|entry| entry["kind"] == kind).cloned().collect()
    }

    #[track_caller]
    fn checkpoints(&self) -> Vec<String> {
        strings(&column(&self.timeline_of("checkpoint"), "/id"))
    }

    /// Asserts that a restore reverses a script, and that undo reverses the restore, with garbage collected between.
    #[track_caller]
    fn assert_goes_back_and_forth(&self, arguments: &str, script: &str) {
        let first = self.fingerprint();
        let id = self.checkpoint(arguments);
        first.assert_same(&self.fingerprint());
        self.sh(script);
        let second = self.fingerprint();

        self.collect_garbage();
        self.restore(&id).ok();
        first.assert_same(&self.fingerprint());

        self.collect_garbage();
        self.wt("undo").ok();
        second.assert_same(&self.fingerprint());
        self.assert_git_is_content();
    }
}

fn dirty_task(repo: &Sandbox) -> Dir {
    let task = repo.acquire("task");
    task.plant("dirty");
    task
}

#[test]
fn its_id_is_a_commit_that_git_can_show_and_diff() {
    let repo = Sandbox::new();
    let task = dirty_task(&repo);

    let id = task.checkpoint("-m 'before the risky part'");

    assert_eq!(id, repo.commit_of(&id)[..12]);
    assert!(repo.git(&format!("show {id}")).contains("+unstaged"));
    assert_eq!(repo.git(&format!("show {id}:src/notes/todo.txt")), "mixed\r\nline ends");
    assert_eq!(repo.git(&format!("show {id}:src/main.c")), "main\nhidden");
    assert_eq!(task.git(&format!("diff --name-only {id} -- README.md src/lib")), "");
}

#[test]
fn it_touches_no_file_index_head_or_stash() {
    let repo = Sandbox::new();
    repo.sh("echo stashed >README.md; git stash");
    repo.plant("dirty");
    let stamps = "find . .git/index .git/HEAD .git/logs/HEAD .git/logs/refs/stash .git/refs/stash .git/refs/heads \
        -path ./.git -prune -o -printf '%p %i %C@\n'";
    let before = repo.sh(stamps);

    repo.checkpoint("--with .env");

    assert_eq!(repo.sh(stamps), before);
}

#[test]
fn an_unchanged_state_returns_the_previous_id() {
    let repo = Sandbox::new();
    let task = dirty_task(&repo);
    let first = task.wt("checkpoint").result();
    assert_eq!(first["created"], true);

    task.sh("touch README.md src/notes/todo.txt; git status; echo ignored >>.env");
    let envelope = task.wt("checkpoint").json(0);

    let again = &envelope["result"];
    assert_eq!(json!([again["id"], again["created"], envelope["state"]]), json!([first["id"], false, "unchanged"]));
    // A new ignored file is only noted.
    assert_eq!(task.sh("echo ignored >debug.log; git wt checkpoint"), first["id"]);
    assert_eq!(task.checkpoints().len(), 1);
}

#[test]
fn the_smallest_change_makes_a_new_one() {
    let repo = Sandbox::new();
    let mut ids = vec![repo.checkpoint("")];

    for change in [
        "echo one >new",
        "touch -r new ~/time; echo two >new; touch -r ~/time new",
        "chmod 600 new",
        "git add --intent-to-add new",
        "git add new",
        "git update-index --assume-unchanged new",
        "git update-index --skip-worktree README.md",
        "ln -sf README.md link",
        "git commit -m 'Only HEAD moves'",
    ] {
        repo.sh(change);
        let id = repo.checkpoint("");
        assert!(!ids.contains(&id), "`{change}` went unnoticed");
        ids.push(id);
    }
}

fn what_cannot_be_read_fails_it(path: &str) {
    let repo = Sandbox::new();
    let task = dirty_task(&repo);
    let earlier = task.checkpoint("--with scratch");
    task.sh(&format!("[ -d {path} ] || echo newer >>{path}; chmod 0 {path}"));

    task.wt("checkpoint --with scratch").exits(exit::FATAL).says(path);

    assert_eq!(task.checkpoints(), [earlier]);
    assert_eq!(task.wt("recover").result()["operations"], json!([]));
}

cases!(what_cannot_be_read_fails_it {
    a_tracked_file("docs/guide.md");
    an_untracked_file("src/notes/todo.txt");
    an_untracked_directory("src/notes");
    a_file_for_the_store("scratch/db/local.sqlite");
    a_directory_for_the_store("scratch/db");
});

#[test]
fn racing_checkpoints_of_one_state_agree() {
    let repo = Sandbox::new();
    let task = dirty_task(&repo);

    let outputs = Command::race((0..4).map(|_| task.wt("checkpoint")));

    for output in outputs {
        assert_eq!(task.checkpoints(), [output.exited(0).text()]);
    }
}

#[test]
fn dry_runs_and_reading_write_nothing() {
    let repo = Sandbox::new();
    let task = dirty_task(&repo);
    task.checkpoint("");
    task.sh(LATER_WORK);

    for arguments in ["-n --with .env", "list", "show @1", "diff @1", "drop -n @1"] {
        repo.assert_writes_nothing(|| task.wt("checkpoint").words(arguments).json(0));
    }
}
