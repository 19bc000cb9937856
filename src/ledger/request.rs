//! A request to repair. All its faults are reported together, each with its JSON pointer.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Ledger,
    model::{Item, revision},
};
use crate::base::{Blocker, Error, Result};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    pub repair_id: String,
    pub ledger_snapshot_revision: String,
    pub date: String,
    pub changes: Vec<Change>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub item_id: String,
    pub expected_revision: String,
    pub expected_number: u64,
    pub replacement_number: u64,
}

/// A member's name, what it must be, and the test of that.
type Rule = (&'static str, &'static str, fn(&Value) -> bool);

const REVISION: &str = "sha256: and 64 hex digits";
const REQUEST: [Rule; 4] = [
    ("repair_id", "nr_YYYYMMDD_NNNN", is_repair_id),
    ("ledger_snapshot_revision", REVISION, is_revision),
    ("date", "a date, as YYYY-MM-DD", |it| {
        it.as_str().is_some_and(|it| it.len() == 10 && it.parse::<jiff::civil::Date>().is_ok())
    }),
    ("changes", "a list of one or more changes", |it| it.as_array().is_some_and(|list| !list.is_empty())),
];
const CHANGE: [Rule; 4] = [
    ("item_id", "an id", |it| it.as_str().is_some_and(|id| !id.is_empty())),
    ("expected_revision", REVISION, is_revision),
    ("expected_number", "a positive integer", is_number),
    ("replacement_number", "a positive integer", is_number),
];

fn is_repair_id(value: &Value) -> bool {
    let are_digits = |text: &str, count: usize| text.len() == count && text.bytes().all(|byte| byte.is_ascii_digit());
    let parts = value.as_str().and_then(|id| id.strip_prefix("nr_")?.split_once('_'));
    parts.is_some_and(|(date, serial)| {
        are_digits(date, 8) && date.parse::<jiff::civil::Date>().is_ok() && are_digits(serial, 4)
    })
}

fn is_revision(value: &Value) -> bool {
    value
        .as_str()
        .and_then(|it| it.strip_prefix("sha256:"))
        .is_some_and(|hex| hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn is_number(value: &Value) -> bool {
    value.as_i64().is_some_and(|number| number > 0)
}

#[derive(Default)]
struct Faults(Vec<Blocker>);

impl Faults {
    fn add(&mut self, code: &'static str, pointer: &str, message: impl std::fmt::Display) {
        self.0.push(Blocker::new(code, format!("{pointer}: {message}")));
    }

    fn check_shape(&mut self, pointer: &str, value: &Value, rules: &[Rule]) {
        let Some(members) = value.as_object() else { return self.add("bad-value", pointer, "it must be an object") };
        for (name, expected, is_right) in rules {
            match members.get(*name) {
                None => self.add("missing-member", &format!("{pointer}/{name}"), "it is missing"),
                Some(value) if !is_right(value) => {
                    self.add("bad-value", &format!("{pointer}/{name}"), format!("it must be {expected}"))
                }
                Some(_) => {}
            }
        }
        for name in members.keys().filter(|name| rules.iter().all(|rule| rule.0 != *name)) {
            self.add(
                "unknown-member",
                &format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1")),
                "there is no such member",
            );
        }
    }

    fn verdict(self) -> Result<()> {
        if self.0.is_empty() {
            Ok(())
        } else {
            Err(Error::refused("invalid-request", "the request cannot be applied").blockers(self.0))
        }
    }
}

impl Request {
    pub fn parse(json: &[u8]) -> Result<Self> {
        let json = json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(json);
        let invalid = |what, error| Error::refused("invalid-request", format!("the request is {what}: {error}"));
        let value: Value = serde_json::from_slice(json).map_err(|error| invalid("not JSON in UTF-8", error))?;
        let mut faults = Faults::default();
        faults.check_shape("", &value, &REQUEST);
        for (at, change) in value["changes"].as_array().into_iter().flatten().enumerate() {
            faults.check_shape(&format!("/changes/{at}"), change, &CHANGE);
        }
        // Only the text shows a member that is given twice.
        faults.verdict().and_then(|()| serde_json::from_slice(json).map_err(|error| invalid("ambiguous", error)))
    }

    /// The item of each change. The request must move all but one item of every group, and nothing else.
    pub fn items_in<'a>(&self, ledger: &'a Ledger) -> Result<Vec<&'a Item>> {
        let (mut faults, duplicates) = (Faults::default(), ledger.duplicates());
        if !self.ledger_snapshot_revision.eq_ignore_ascii_case(&ledger.revision()) {
            faults.add(
                "stale-revision",
                "/ledger_snapshot_revision",
                format!("the ledger is at {} now", ledger.revision()),
            );
        }
        let mut taken: HashSet<u64> = ledger.items.iter().filter_map(|item| item.number).collect();
        let (mut items, mut moved) = (Vec::new(), HashSet::new());
        for (at, change) in self.changes.iter().enumerate() {
            let mut fault =
                |code, member: &str, message: String| faults.add(code, &format!("/changes/{at}/{member}"), message);
            if !taken.insert(change.replacement_number) {
                fault("number-taken", "replacement_number", format!("{} is taken", change.replacement_number));
            }
            let Some(item) = ledger.items.iter().find(|item| item.id == change.item_id) else {
                fault("no-such-item", "item_id", format!("no item has the id '{}'", change.item_id));
                continue;
            };
            if !moved.insert(&item.id) {
                fault("repeated-item", "item_id", "it is moved twice".to_owned());
            } else if !duplicates.iter().any(|(number, _)| Some(*number) == item.number) {
                fault("not-a-duplicate", "item_id", "no other item has its number".to_owned());
            }
            if !change.expected_revision.eq_ignore_ascii_case(&revision(&item.bytes)) {
                fault("stale-revision", "expected_revision", format!("the item is at {} now", revision(&item.bytes)));
            }
            if item.number != Some(change.expected_number) {
                fault(
                    "stale-number",
                    "expected_number",
                    format!("the item's number is {}", item.number.map_or("absent".to_owned(), |it| it.to_string())),
                );
            }
            items.push(item);
        }
        for (number, group) in
            duplicates.iter().filter(|(_, group)| group.iter().filter(|it| !moved.contains(&it.id)).count() != 1)
        {
            faults.add(
                "incomplete",
                "/changes",
                format!("exactly one of the {} items numbered {number} must keep it", group.len()),
            );
        }
        faults.verdict().map(|()| items)
    }
}
