//! `ledger check`: what is an item, what is a problem, and which ledgers are served.

use serde_json::json;

use super::{assert_problems, checked, item, ledger_of, put, put_items, revision};
use crate::support::{Sandbox, column, exit};

#[test]
fn the_revision_covers_the_items_at_any_depth_in_order_of_path() {
    let repo = ledger_of(&[]);
    let unnumbered = "---\nid: epic\nkind: [not, ours]\n---\n".to_owned();
    let child = "---\nid: child\nnumber: 7\nparent: epic\ndepends_on: [z]\nrelated:\n  - y\n---\n".to_owned();
    // As bytes, `-` and `.` sort before `/`.
    let items = [("a-b.md", item("z", 1)), ("a.md", unnumbered), ("a/deep/er.md", child), ("b.md", item("y", 2))];
    for (name, text) in &items {
        put(&repo, name, text);
    }
    put(&repo, "README.md", "# Backlog\n\n---\nid: z\nnumber: 1\n---\n");
    put(&repo, "notes.txt", item("z", 1));
    put(&repo, ".drafts/z.md", item("z", 1));
    put(&repo, "a/.old/z.md", item("z", 1));

    let ledger = repo.assert_writes_nothing(|| checked(&repo));

    let whole: String = items.iter().map(|(name, text)| format!("{name}\0{text}\0")).collect();
    assert_eq!(ledger, json!({"dir": "backlog", "items": 4, "revision": revision(&whole)}));
}

#[test]
fn every_problem_is_reported_at_once_with_its_path_and_field() {
    let repo = ledger_of(&[("a", 1), ("b", 1), ("zero", 0)]);
    put(&repo, "sub/twin.md", item("a", 2));
    put(&repo, "broken.md", "---\nid: [unclosed\n---\n");
    put(&repo, "lost.md", "---\nid: lost\ndepends_on: [a, gone]\nrelated: [away]\nparent: nobody\n---\n");
    repo.sh("ln -s a.md backlog/link.md");

    let output = repo.assert_writes_nothing(|| repo.wt("ledger check").exits(exit::REFUSED));

    for place in ["broken.md: ", "link.md: ", "zero.md: number: ", "b.md: number: ", "sub/twin.md: id: "] {
        output.says(&format!("backlog/{place}"));
    }
    for field in ["depends_on", "related", "parent"] {
        output.says(&format!("backlog/lost.md: {field}: "));
    }
    let mut codes = repo.wt("ledger check").blockers(exit::REFUSED);
    codes.dedup();
    assert_eq!(
        codes,
        ["bad-front-matter", "bad-number", "dangling-reference", "duplicate-id", "duplicate-number", "symlink"]
    );
}

/// Each piece of text, in a file of its own, must be one problem.
fn each_is_one_problem(texts: impl IntoIterator<Item = Vec<u8>>, code: &str, field: &str) {
    let repo = ledger_of(&[]);
    put_items(&repo, &[("a", 1)]);
    let mut places = Vec::new();
    for (index, text) in texts.into_iter().enumerate() {
        put(&repo, &format!("bad-{index}.md"), text);
        places.push(format!("bad-{index}.md: {field}"));
    }

    assert_problems(&repo, &places.iter().map(|place| (code, place.as_str())).collect::<Vec<_>>());
}

#[test]
fn a_number_is_a_positive_integer() {
    let numbers = ["0", "-3", "2.5", "seven", "true", "\"\"", "[2]", "{n: 2}", "9223372036854775808"];
    let texts = numbers.iter().enumerate().map(|(id, number)| format!("---\nid: i{id}\nnumber: {number}\n---\n"));

    each_is_one_problem(texts.map(String::into_bytes), "bad-number", "number:");
}

#[test]
fn front_matter_is_a_closed_mapping_with_an_id() {
    let texts: [&[u8]; _] = [
        b"---\nid: unclosed\nnumber: 2\n",
        b"---\n- a list\n---\n",
        b"---\nnumber: 3\n---\n",
        b"---\nid: [x]\n---\n",
        b"---\nid: twice\nnumber: 4\nnumber: 5\n---\n",
        b"---\nid: latin\ntitle: caf\xe9\n---\n",
        b"---\nid: alias\ntitle: *nowhere\n---\n",
    ];

    each_is_one_problem(texts.map(Vec::from), "bad-front-matter", "");
}

#[test]
fn a_link_to_a_directory_or_to_nothing_is_reported_and_never_followed() {
    let repo = ledger_of(&[("a", 1)]);
    repo.sh("cp -r backlog ../outside; ln -s ../../outside backlog/more; ln -s gone backlog/dangling.md");

    assert_problems(&repo, &[("symlink", "more:"), ("symlink", "dangling.md:")]);
}

#[test]
fn what_cannot_be_read_is_not_taken_as_absent() {
    let repo = ledger_of(&[("a", 1), ("sub/b", 2)]);

    for path in ["backlog/a.md", "backlog/sub"] {
        repo.sh(&format!("chmod 0 {path}"));
        for command in ["ledger check", "ledger next"] {
            let output = repo.wt(command).run();
            assert_ne!(output.says(path).status, 0, "{output}");
        }
        repo.sh(&format!("chmod 755 {path}"));
    }
}

#[test]
fn check_serves_every_ledger_and_the_others_need_one() {
    let repo = ledger_of(&[("a", 1)]);
    repo.sh("cp -r backlog bugs");
    repo.configure("wt.ledger", "bugs");
    let below = repo.join("src");

    assert_eq!(column(&below.wt("ledger check").result()["ledgers"], "/dir"), json!(["backlog", "bugs"]));
    for command in ["ledger next", "ledger propose", "ledger repair"] {
        let output = below.wt(command).run();
        assert_ne!(output.says("--dir").status, 0, "{output}");
        below.wt(command).words("--dir ../bugs").ok();
    }

    repo.sh("cp bugs/a.md bugs/copy.md");
    below.wt("ledger check").exits(exit::REFUSED).says("bugs/copy.md");
    below.wt("ledger check --dir ../backlog").ok();
}

#[test]
fn a_ledger_that_is_not_named_or_not_there_does_not_pass() {
    let repo = Sandbox::new();

    for (command, advice) in [("ledger check", "wt.ledger"), ("ledger check --dir mistyped", "mistyped")] {
        let output = repo.wt(command).run();
        assert_ne!(output.says(advice).status, 0, "{output}");
    }
}
