//! What a released version stored must open, whole, in every later one.

use crate::support::Sandbox;

#[test]
#[ignore = "needs root"]
fn format_1_opens() {
    let script = r#"mount -t tmpfs none /mnt; tar -C /mnt -xzf "$0"; cd /mnt/repo
        git wt recover --json | grep -c 'bind'
        git wt undo >&2
        (cd ../repo.wt/archived; cat one two .env data/three)
        (cd ../repo.wt/live; git wt restore @1 >&2; cat src/four)
        git wt list --porcelain | grep '^label\|^scope'
        git wt queue --json | grep -c queued
        git wt log | grep -c 'released'
        git wt doctor >&2"#;
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/formats/format-1.tar.gz");

    let output = Sandbox::new().shell(r#"unshare --mount sh -ec "$0" "$1""#).arg(script).arg(sample).by("sample").ok();

    let expected = "1\ncommitted\nuntracked\nsecret\nmoved\ncheckpointed\nscope src\nlabel role=sample\n1\n1";
    assert_eq!(output.text(), expected);
}
