//! After a reboot, a checkout that may not have reached the disk is verified. A record of another boot stands for one.

use crate::support::Sandbox;

const REBOOT: &str = r#"python3 - <<'END'
import glob, hashlib, re
for path in glob.glob('.git/git-wt/records/*'):
    head, body = open(path).read().split('"body":', 1)
    body = re.sub(r'"boot":"[^"]*"', '"boot":"earlier"', body[:-2])
    # As if the checkout had finished just now, so that what the test has done to it counts as the power cut's doing.
    if '$WHEN' == 'later':
        body = re.sub(r'("finished":\D*)(\d+)', lambda it: it[1] + str(int(it[2]) * 2), body)
    head = re.sub(r'[0-9a-f]{64}', hashlib.sha256(body.encode()).hexdigest(), head)
    open(path, 'w').write(head + '"body":' + body + '}\n')
END"#;

#[test]
fn files_that_never_reached_the_disk_are_written_again() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh(": >README.md; echo garbage >src/lib/util.c");
    repo.sh(&REBOOT.replace("$WHEN", "later"));

    repo.wt("recover").ok().says("rewrote 2 files");

    assert_eq!(task.git("status --porcelain"), "");
    assert!(repo.has_on_disk("garbage"));
}

#[test]
fn work_since_the_checkout_is_left_alone() {
    let repo = Sandbox::new();
    repo.sh("for v in v1 v2 w1 w2; do mkdir $v; echo $v >$v/f; done; git add .; git commit -m versions");
    let task = repo.acquire("task");
    task.sh("sleep 0.05; git rm -r v1; git mv v2 v1; git commit -m moved; rm -r w1; mv w2 w1; echo mine >README.md");
    let before = task.contents();
    repo.sh(REBOOT);

    repo.wt("recover").ok();

    before.assert_same(&task.contents());
}

#[test]
fn a_torn_file_that_looks_clean_does_not_pass_to_the_next_task() {
    let repo = Sandbox::new();
    // For a moment a filter hides the damage, so that the index takes the file's new stat data for its old content.
    repo.acquire("task").sh("tr a-z A-Z <README.md >~/torn; cp README.md ~/whole; cp ~/torn README.md
        touch -t 200101010000 README.md; echo 'README.md filter=hide' >~/attributes
        git -c core.attributesFile=~/attributes -c filter.hide.clean='cat ~/whole' add README.md; sleep 0.05");
    repo.sh(REBOOT);
    repo.wt("release task").ok();

    assert_eq!(repo.wt("acquire next").result()["from_spare"], true);

    repo.assert_pristine(&repo.place_of("next"));
}
