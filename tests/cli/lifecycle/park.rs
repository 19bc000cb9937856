//! `git wt park` and `git wt resume`.

use crate::support::{Sandbox, exit};

fn parking_keeps_everything_and_frees_the_authority(resume: &str) {
    let repo = Sandbox::new();
    let task = repo.acquire("task --authority schema");
    task.plant("dirty");
    task.plant("built");
    let before = task.fingerprint();

    assert_eq!(task.wt("park").result()["state"], "parked");

    repo.acquire("other --authority schema");
    repo.wt(resume).exits(exit::BUSY).says("other");
    assert_eq!(repo.task("task")["state"], "parked");

    repo.wt("release other").ok();
    repo.wt(resume).ok();
    assert_eq!(repo.task("task")["state"], "active");
    repo.wt("acquire other --authority schema").exits(exit::BUSY);
    before.assert_same(&task.fingerprint());
}

cases!(parking_keeps_everything_and_frees_the_authority {
    until_resume("resume task");
    until_a_repeated_acquire("acquire task");
});
