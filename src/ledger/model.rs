//! A whole ledger in memory, and all that is wrong with it.

use std::collections::{BTreeMap, HashMap, HashSet};

use bstr::ByteSlice;
use rayon::prelude::*;

use super::{files::File, item::Fields};
use crate::base::{Blocker, Digest, Error, RelPath, Result, text};

pub const DUPLICATE_NUMBER: &str = "duplicate-number";
const FRONT_MATTER: &str = "front matter";

pub struct Ledger {
    /// Sorted by path.
    pub items: Vec<Item>,
    /// For a directory that is numbered by file name, how many digits its numbers have.
    pub name_width: Option<usize>,
    problems: Vec<Problem>,
}

pub struct Item {
    pub path: RelPath,
    pub id: String,
    pub number: Option<u64>,
    pub references: Vec<(&'static str, String)>,
    pub bytes: Vec<u8>,
}

struct Problem {
    code: &'static str,
    path: RelPath,
    field: &'static str,
    message: String,
    /// The items with which it shares a value. They can change while it stays the same problem.
    others: String,
}

impl Problem {
    fn identity(&self) -> (&str, &RelPath, &str, &str) {
        (self.code, &self.path, self.field, &self.message)
    }

    fn blocker(&self, dir: &RelPath) -> Blocker {
        let Self { code, path, field, message, others } = self;
        Blocker::new(code, format!("{}: {field}: {message}{others}", dir.join(path.as_bytes())))
    }
}

pub fn revision(bytes: &[u8]) -> String {
    format!("sha256:{}", Digest::of(bytes))
}

impl Ledger {
    pub(super) fn of(mut files: Vec<File>) -> Self {
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let parsed: Vec<_> = files.par_iter().map(|file| Fields::parse(&file.bytes)).collect();
        let has_ids = parsed.iter().flatten().flatten().any(|fields| fields.id().is_some());
        let name_width =
            files.iter().filter(|_| !has_ids).filter_map(|file| Some(numbered_name(&file.path)?.0.len())).max();
        let mut ledger = Self { items: Vec::new(), name_width, problems: Vec::new() };
        for (file, fields) in files.into_iter().zip(parsed) {
            match fields {
                _ if file.is_symlink => ledger.report("symlink", &file.path, "file", "it is a symlink".to_owned()),
                _ if name_width.is_some() => ledger.add_by_name(file.path),
                Some(fields) => ledger.add(file, fields),
                None => {}
            }
        }
        ledger.cross_check();
        ledger
    }

    fn report(&mut self, code: &'static str, path: &RelPath, field: &'static str, message: String) {
        self.problems.push(Problem { code, path: path.clone(), field, message, others: String::new() });
    }

    /// `0001_x.up.sql` and `0001_x.down.sql` are one item, and so is all that is in a directory `0001_x`.
    fn add_by_name(&mut self, path: RelPath) {
        let Some((digits, id)) = numbered_name(&path) else { return };
        if self.items.last().is_none_or(|last| last.id != id) {
            self.items.push(Item { id, number: digits.parse().ok(), path, references: Vec::new(), bytes: Vec::new() });
        }
    }

    fn add(&mut self, File { path, bytes, .. }: File, fields: Result<Fields, String>) {
        let fields = fields.map_err(|why| self.report("bad-front-matter", &path, FRONT_MATTER, why)).ok();
        let (mut id, mut number, mut references) = (None, None, Vec::new());
        if let Some(fields) = fields {
            id = fields.id();
            if id.is_none() {
                self.report("bad-front-matter", &path, "id", "it is missing, or is no string".to_owned());
            }
            number = fields.number().map_err(|why| self.report("bad-number", &path, "number", why)).ok().flatten();
            for (field, target) in fields.references() {
                match target {
                    Some(target) => references.push((field, target)),
                    None => self.report("bad-front-matter", &path, field, "it must hold ids".to_owned()),
                }
            }
        }
        self.items.push(Item { path, id: id.unwrap_or_default(), number, references, bytes });
    }

    fn cross_check(&mut self) {
        let mut by_id = HashMap::<&str, Vec<&Item>>::new();
        self.items
            .iter()
            .filter(|item| !item.id.is_empty())
            .for_each(|item| by_id.entry(&item.id).or_default().push(item));
        let mut problems = Vec::new();
        let mut shared = |code, field, value: String, group: &[&Item]| {
            for item in group.iter().filter(|_| group.len() > 1) {
                let others = text::some_of(
                    group.iter().take(9).filter(|other| other.path != item.path).map(|other| &other.path),
                );
                problems.push(Problem {
                    code,
                    path: item.path.clone(),
                    field,
                    message: format!("{value} is also that of "),
                    others,
                });
            }
        };
        by_id
            .iter()
            .filter(|_| self.name_width.is_none())
            .for_each(|(id, group)| shared("duplicate-id", "id", format!("'{id}'"), group));
        self.duplicates()
            .iter()
            .for_each(|(number, group)| shared(DUPLICATE_NUMBER, "number", number.to_string(), group));
        for item in &self.items {
            for (field, target) in item.references.iter().filter(|(_, target)| !by_id.contains_key(target.as_str())) {
                problems.push(Problem {
                    code: "dangling-reference",
                    path: item.path.clone(),
                    field,
                    message: format!("no item has the id '{target}'"),
                    others: String::new(),
                });
            }
        }
        self.problems.extend(problems);
        self.problems.sort_by(|a, b| (&a.path, a.field).cmp(&(&b.path, b.field)));
    }

    /// Each number that several items have, with those in the order of their ids.
    pub fn duplicates(&self) -> Vec<(u64, Vec<&Item>)> {
        // Directories that are numbered by name each count for themselves, as the migrations of several apps do.
        let mut groups = BTreeMap::<(u64, &str), Vec<&Item>>::new();
        for (item, number) in self.items.iter().filter_map(|item| Some((item, item.number?))) {
            let series =
                item.id.rsplit_once('/').filter(|_| self.name_width.is_some()).map_or("", |(directory, _)| directory);
            groups.entry((number, series)).or_default().push(item);
        }
        groups.retain(|_, group| group.len() > 1);
        groups.values_mut().for_each(|group| group.sort_by(|a, b| a.id.cmp(&b.id)));
        groups.into_iter().map(|((number, _), group)| (number, group)).collect()
    }

    pub fn highest(&self) -> u64 {
        self.items.iter().filter_map(|item| item.number).max().unwrap_or(0)
    }

    pub fn revision(&self) -> String {
        revision(
            &self
                .items
                .iter()
                .flat_map(|item| [item.path.as_bytes(), b"\0", &item.bytes, b"\0"])
                .collect::<Vec<_>>()
                .concat(),
        )
    }

    /// Each problem, with its path from the root and its field.
    pub fn problems(&self, dir: &RelPath) -> Vec<Blocker> {
        self.problems.iter().map(|problem| problem.blocker(dir)).collect()
    }

    /// Those that `before` did not have.
    pub fn new_problems(&self, before: &Self, dir: &RelPath) -> Vec<Blocker> {
        self.problems_since(before).map(|problem| problem.blocker(dir)).collect()
    }

    /// Fails if a problem that `before` did not have could hide a duplicate from [`Self::duplicates`] or from a repair.
    pub fn require_no_hidden_duplicate(&self, before: &Self, dir: &RelPath) -> Result<()> {
        let could_hide = |it: &&Problem| ["duplicate-id", "bad-number"].contains(&it.code) || it.field == FRONT_MATTER;
        let hiding: Vec<Blocker> =
            self.problems_since(before).filter(could_hide).map(|problem| problem.blocker(dir)).collect();
        if hiding.is_empty() { Ok(()) } else { Err(beyond_repair(dir, hiding)) }
    }

    fn problems_since<'a>(&'a self, before: &'a Self) -> impl Iterator<Item = &'a Problem> {
        let known: HashSet<_> = before.problems.iter().map(Problem::identity).collect();
        self.problems.iter().filter(move |Problem { code, path, field, message, .. }| {
            let path = self.moved_from(before, path).unwrap_or(path);
            !known.contains(&(*code, path, *field, message.as_str()))
        })
    }

    /// Where the item at `path` was in `before`, if it has only been moved.
    fn moved_from<'a>(&self, before: &'a Self, path: &RelPath) -> Option<&'a RelPath> {
        let bytes = &self.item_at(path).filter(|item| !item.bytes.is_empty() && before.item_at(path).is_none())?.bytes;
        before.items.iter().find(|old| old.bytes == *bytes && self.item_at(&old.path).is_none()).map(|old| &old.path)
    }

    fn item_at(&self, path: &RelPath) -> Option<&Item> {
        self.items.binary_search_by(|item| item.path.cmp(path)).ok().map(|at| &self.items[at])
    }

    /// Fails unless it has front matter, and duplicate numbers are all that is wrong.
    pub fn require_repairable(&self, dir: &RelPath) -> Result<()> {
        let mut problems = self.problems(dir);
        if self.name_width.is_some() {
            return Err(Error::refused(
                "numbered-by-name",
                format!("'{dir}' is numbered by file name, and files are never renamed"),
            )
            .blockers(problems));
        }
        problems.retain(|problem| problem.code != DUPLICATE_NUMBER);
        if problems.is_empty() { Ok(()) } else { Err(beyond_repair(dir, problems)) }
    }
}

fn beyond_repair(dir: &RelPath, problems: Vec<Blocker>) -> Error {
    Error::refused("invalid-ledger", format!("'{dir}' has problems that renumbering cannot mend")).blockers(problems)
}

/// The digits that start the first numbered part of `path`, and the path up to that part without its extensions.
fn numbered_name(path: &RelPath) -> Option<(String, String)> {
    path.ancestors().chain([path.as_bytes()]).map(RelPath::new).find_map(|part| {
        let name = part.name().to_str_lossy().into_owned();
        let (digits, rest) = name.split_at(name.find(|c: char| !c.is_ascii_digit())?);
        let is_date = digits.len() == 4
            && matches!(rest.as_bytes(), [b'-', b'0'..=b'1', b'0'..=b'9', b'-', b'0'..=b'3', b'0'..=b'9', ..]);
        let extensions = name.match_indices('.').map(|(at, _)| at).find(|&at| !name[at..].starts_with(". "));
        let stem = &name[..extensions.unwrap_or(name.len())];
        // A directory such as `2024 Q1` only groups items.
        let is_separated = rest.starts_with(['-', '_', '.']) || (rest.starts_with(' ') && part == *path);
        (!digits.is_empty() && is_separated && !is_date)
            .then(|| (digits.to_owned(), part.parent().join(stem).to_string()))
    })
}
