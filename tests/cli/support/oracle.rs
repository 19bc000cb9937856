//! The questions that many tests ask, most of them of stock git.

use serde_json::Value;

use super::{Dir, Sandbox, column, strings};

impl Dir {
    #[track_caller]
    pub fn head(&self) -> String {
        self.commit_of("HEAD")
    }

    #[track_caller]
    pub fn commit_of(&self, revision: &str) -> String {
        self.git(&format!("rev-parse --verify {revision}"))
    }

    /// The branch that is checked out, which is empty on a detached HEAD.
    #[track_caller]
    pub fn branch(&self) -> String {
        self.git("branch --show-current")
    }

    pub fn has_branch(&self, name: &str) -> bool {
        !self.git(&format!("branch --list {name}")).is_empty()
    }

    /// The upstream of the branch that is checked out, which is empty if it has none.
    pub fn upstream(&self) -> String {
        self.git(&format!("for-each-ref --format=%(upstream:short) refs/heads/{}", self.branch()))
    }

    /// The reason for which a worktree of this repository is locked, if one is.
    pub fn lock_reason(&self) -> Option<String> {
        self.git("worktree list --porcelain").lines().find_map(|line| line.strip_prefix("locked")).map(String::from)
    }

    /// Has git delete every object that no ref holds.
    #[track_caller]
    pub fn collect_garbage(&self) {
        self.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    }

    /// Asserts that a commit, with all its history and files, outlives garbage collection.
    #[track_caller]
    pub fn assert_keeps(&self, commit: &str) {
        self.collect_garbage();
        self.git(&format!("rev-list --objects {commit}"));
    }

    /// Asserts that the events are numbered from 1 without a gap, and returns their kinds.
    #[track_caller]
    pub fn gapless_events(&self) -> Vec<String> {
        let events = self.events("");
        let kinds = strings(&column(&events, "/receipt/event"));
        assert_eq!(column(&events, "/seq"), (1..=kinds.len()).collect::<Value>());
        kinds
    }

    /// Asserts that git finds nothing wrong with the repository, and no lock of git's is left in it.
    #[track_caller]
    pub fn assert_git_is_content(&self) {
        let complaints = self.sh(
            "exec 2>&1
            git fsck --no-dangling --no-progress
            git worktree prune --dry-run --verbose
            # With a separate git dir, repair takes the main worktree for a linked one that has lost its link.
            git worktree repair 2>&1 | sed '/[.]git.gitdir$/d'
            git worktree list --porcelain | sed -n -e /^locked/p -e /^prunable/p
            find \"$(git rev-parse --git-common-dir)\" -name git-wt ! -path '*/refs/*' -prune -o -name '*.lock' -print",
        );
        assert_eq!(complaints, "");
    }
}

impl Sandbox {
    /// Asserts that a worktree is what `git worktree add` gives for its branch, with submodules brought up to date.
    #[track_caller]
    pub fn assert_pristine(&self, worktree: &Dir) {
        let actual = worktree.fingerprint();
        let add = r#"git worktree add -q --force ../oracle "$(git -C "$0" branch --show-current)"
            if [ -f ../oracle/.gitmodules ]; then git -C ../oracle submodule update; fi"#;
        self.shell(add).arg(&worktree.path).ok();
        self.beside("oracle").fingerprint().assert_same(&actual);
        self.git("worktree remove --force ../oracle");
    }

    /// Asserts that `git wt release <arguments>` removes a worktree, and that undo brings it back as it was, although
    /// git has collected garbage in between.
    #[track_caller]
    pub fn assert_round_trip(&self, worktree: &Dir, arguments: &str) {
        let before = worktree.fingerprint();
        self.wt("release").words(arguments).ok();
        assert!(!worktree.exists(), "the worktree is still there");
        self.settle();
        self.collect_garbage();
        self.wt("undo").ok();
        before.assert_same(&worktree.fingerprint());
        self.assert_git_is_content();
    }

    /// Whether the archive, the file store or a ref of git-wt's holds a file that consists of this line.
    pub fn has_saved(&self, line: &str) -> bool {
        self.settle();
        let search = r#"grep -rqsxF -e "$0" .git/git-wt/archive .git/git-wt/files ||
            git rev-list --objects --glob='refs/git-wt/*' | grep -q "$(echo "$0" | git hash-object --stdin)""#;
        self.shell(search).arg(line).run().status == 0
    }

    /// Whether any file in the sandbox holds this line.
    pub fn has_on_disk(&self, line: &str) -> bool {
        self.settle();
        self.shell(r#"grep -rqxF -e "$0" "$SANDBOX""#).arg(line).run().status == 0
    }
}
