//! The ways in which people write front matter, and the limits on it.

use std::fs;

use super::{assert_problems, checked, ledger_of, put, put_items, text_of};

/// `@` stands for the digits of the item's number, which goes from 9 to 10 and so grows.
fn only_the_digits_change(template: &str) {
    let repo = ledger_of(&[]);
    put_items(&repo, &[("a", 9)]);
    put(&repo, "b.md", template.replace('@', "9"));

    repo.wt("ledger repair").ok();

    assert_eq!(text_of(&repo, "b.md"), template.replace('@', "10"));
    assert_eq!(checked(&repo)["items"], 2);
}

cases!(only_the_digits_change {
    crlf("---\r\nid: b\r\nnumber: @\r\n---\r\nText\r\n");
    bom("\u{feff}---\nid: b\nnumber: @\n---\n");
    double_quotes("---\nid: b\nnumber: \"@\"\n---\n");
    single_quotes_and_a_quoted_key("---\nid: b\n\"number\": '@'\n---\n");
    comments("---\n# number: 9\nid: b\nnumber:   @  # was 9\n---\n");
    body("---\nid: b\nnumber: @\n---\nnumber: 9\n---\nnumber: 9\n---\n");
    nested_mappings("---\nid: b\nupstream:\n  id: a\n  number: 9\nnumber: @\nlinks:\n- number: 9\n---\n");
    block_scalar("---\nid: b\nnotes: |\n  number: 9\n  ---\nnumber: @\n---\n");
    flow_mapping("---\n{id: b, old_number: 9, number: @}\n---\n");
    value_on_the_next_line("---\nid: b\nnumber: # 9\n  @\n---\n");
    wide_characters_before_it("\u{feff}---\r\ntitle: 日本語 é 🎉\r\nid: b\r\nnumber: @\r\n---\r\n");
    no_final_newline("---\nid: b\nnumber: @\n---");
});

#[test]
fn a_nested_number_or_one_in_the_body_is_not_the_items() {
    let repo = ledger_of(&[("a", 1)]);
    put(&repo, "b.md", "---\nid: b\nupstream:\n  number: 1\n  parent: nobody\n---\nnumber: 1\n");

    assert_eq!(checked(&repo)["items"], 2);
}

#[test]
fn a_body_may_be_large_and_in_any_encoding() {
    let repo = ledger_of(&[("a", 1)]);
    let with =
        |number| [format!("---\nid: b\nnumber: {number}\n---\n").as_bytes(), &b"caf\xe9\0".repeat(50_000)].concat();
    put(&repo, "b.md", with(1));

    repo.wt("ledger repair").ok();

    assert!(fs::read(repo.join("backlog/b.md")).unwrap() == with(2));
}

fn yaml_past_a_limit_is_refused(value: fn(usize) -> String, within: usize, past: &[usize]) {
    let repo = ledger_of(&[("a", 1)]);
    let write = |amount| put(&repo, "b.md", format!("---\nid: b\nextra: {}\n---\n", value(amount)));

    write(within);
    assert_eq!(checked(&repo)["items"], 2);
    for &amount in past {
        write(amount);
        assert_problems(&repo, &[("bad-front-matter", "b.md:")]);
    }
}

/// Each level holds the one before it nine times.
fn laughs(levels: usize) -> String {
    let level = |n: usize| format!("\n  - &l{} [{}]", n + 1, format!("*l{n},").repeat(9));
    format!("\n  - &l0 lol{}", (0..levels).map(level).collect::<String>())
}

cases!(yaml_past_a_limit_is_refused {
    size(|bytes| "x".repeat(bytes), 63_000, &[66_000, 2_000_000]);
    depth(|levels| "[".repeat(levels) + &"]".repeat(levels), 30, &[33, 30_000]);
    aliases(|count| format!("[&x 1{}]", ", *x".repeat(count)), 100, &[101]);
    nested_aliases(laughs, 2, &[30]);
});

#[test]
fn aliases_within_the_limit_cannot_exhaust_memory() {
    let repo = ledger_of(&[]);
    put(&repo, "b.md", format!("---\nid: b\nextra: {}\n---\n", laughs(11)));

    // Expanded, these 99 aliases are 31 billion strings. Passing and refusing are both right.
    repo.sh("ulimit -t 10; git wt ledger check || test $? = 1");
}
