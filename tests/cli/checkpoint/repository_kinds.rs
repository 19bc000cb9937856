//! A checkpoint, a restore and its undo in every kind of repository.

use super::{LATER_WORK, dirty_task};
use crate::support::Sandbox;

const EDIT_CONVERTED: &str = "for file in *.bat *.dat *.id *.secret; do [ ! -f $file ] || echo edit >>$file; done";

fn a_restore_is_exact_and_is_undone(kind: &str) {
    let repo = Sandbox::of(kind);
    let task = dirty_task(&repo);

    task.assert_goes_back_and_forth("", &format!("{LATER_WORK}; rm package.json; {EDIT_CONVERTED}"));
}

cases!(a_restore_is_exact_and_is_undone {
    plain("plain");
    bare("bare");
    sha256("sha256");
    #[ignore = "needs git 2.45"]
    reftable("reftable");
    partial("partial");
    sparse("sparse");
    sparse_index("sparse-index");
    split_index("split-index");
    #[ignore = "needs git-lfs"]
    lfs("lfs");
    autocrlf("autocrlf");
    attributes("attributes");
    submodules("submodules");
    separate_git_dir("separate-git-dir");
});

/// Status is clean in both states, so only the bytes tell them apart.
fn bytes_that_git_would_convert_come_back(kind: &str, before: &str, after: &str) {
    let repo = Sandbox::of(kind);
    repo.sh(before);

    repo.assert_goes_back_and_forth("", after);
}

const LF: &str = r"printf 'main\n' >src/main.c; touch -t 200101010000 src/main.c; git add src/main.c";
const CRLF: &str = r"printf 'main\r\n' >src/main.c; touch -t 200101010000 src/main.c; git add src/main.c";

cases!(bytes_that_git_would_convert_come_back {
    lf_under_autocrlf("autocrlf", LF, CRLF);
    crlf_under_text_auto("attributes", CRLF, LF);
    after_the_attributes_changed("attributes", "", "rm .gitattributes build.bat key.secret; git add -A; git add --renormalize .");
    after_autocrlf_was_turned_on("plain", "", "git config core.autocrlf true; rm README.md; git checkout README.md");
});
