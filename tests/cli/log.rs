//! `git wt log`.

use serde_json::{Value, json};

use crate::support::{Process, Sandbox, column, exit};

#[test]
fn has_each_change_once_and_nothing_that_changed_nothing() {
    let repo = Sandbox::new();
    repo.add_unmanaged("theirs");
    repo.commit_wtconfig("spares = 1");

    repo.sh("git wt trust; git wt adopt --all; git wt acquire task; cd ../repo.wt/task
        git wt set --label a=b; git wt park; git wt resume; git wt bind add ide; git wt bind remove ide
        git wt lease take; git wt lease renew --ttl 5m; git wt lease drop
        git wt acquire task; git wt park -n; git wt guard; git wt release --if-version 999 || true
        git wt handoff; cd ../../repo; git wt release task; git wt undo");

    let expected = "trusted adopted acquired changed parked resumed bound unbound \
        lease-taken lease-renewed lease-dropped handed-off released restored";
    assert_eq!(repo.gapless_events().join(" "), expected);
}

#[test]
fn a_released_task_keeps_its_history_with_who_asked_for_what() {
    let repo = Sandbox::new();
    repo.sh("git wt acquire task --owner ann; git wt acquire task-two");
    repo.wt("release --any-owner task").by("bob").ok();

    let events = repo.events("task");

    assert_eq!(column(&events, "/seq"), json!([1, 3]));
    assert_eq!(column(&events, "/request/command"), json!(["acquire", "release"]));
    assert_eq!(column(&events, "/request/owner"), json!(["ann", "bob"]));
    assert_eq!(column(&events, "/request/any_owner"), json!([false, true]));
    events[0]["time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    repo.wt("log task").ok().prints(events[1]["receipt"]["summary"].as_str().unwrap());
}

fn with_three_events() -> Sandbox {
    let repo = Sandbox::new();
    repo.sh("git wt acquire task; git wt park task; git wt resume task");
    repo
}

#[test]
fn since_means_after() {
    let repo = with_three_events();

    for (since, expected) in [(0, json!([1, 2, 3])), (2, json!([3])), (3, json!([])), (99, json!([]))] {
        assert_eq!(column(&repo.events(&format!("--since {since}")), "/seq"), expected);
    }
}

#[test]
fn a_consumer_sees_what_it_has_not_acknowledged() {
    let repo = with_three_events();
    let unread = |consumer| column(&repo.events(&format!("--consumer {consumer}")), "/seq");
    assert_eq!(unread("mail"), json!([1, 2, 3]));

    for seq in ["1", "2", "2", "1"] {
        repo.wt("log --consumer mail --ack").arg(seq).ok();
    }
    repo.wt("log --consumer mail --ack 4").json(exit::REFUSED);

    assert_eq!([unread("mail"), unread("chat")], [json!([3]), json!([1, 2, 3])]);
}

fn follow_prints_each_event_on_a_line(earlier: &str, options: &str, first: u64) {
    let repo = Sandbox::new();
    repo.sh(earlier);
    let feed = Process::of(repo.wt("log --follow").words(options));

    for (seq, name) in (first..).zip(["a", "b"]) {
        repo.acquire(name);
        let event: Value = serde_json::from_str(&feed.line()).unwrap();
        assert_eq!(json!([event]), repo.events(&format!("--since {}", seq - 1)));
    }
}

cases!(follow_prints_each_event_on_a_line {
    from_before_the_first("true", "", 1);
    from_where_a_consumer_stopped("git wt acquire task; git wt log --consumer c --ack 1", "--consumer c", 2);
});
