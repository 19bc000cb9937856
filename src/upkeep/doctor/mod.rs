//! `doctor`: what is wrong, and how to mend it. Without `--fix` it only reads.

mod environment;
mod saved;
mod tasks;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    allocation::release,
    archive::purge,
    base::{Error, Hint, Result},
    git::ObjectId,
    journal::{Operation, Plan, Session, Step, recover},
    settings,
    store::log::Receipt,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Pass,
    /// Everything works, and something needs attention.
    Degraded,
    Fail,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Finding {
    pub code: &'static str,
    pub severity: Verdict,
    pub message: String,
    pub hint: Option<Hint>,
    pub fixed: bool,
    #[serde(skip)]
    remedy: Option<Remedy>,
}

/// What `--fix` may do, since it loses nothing and decides nothing.
#[derive(Debug, Clone)]
enum Remedy {
    Recover,
    Purge,
    CloseRecord(String),
    Keep { name: String, commit: ObjectId },
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Diagnosis {
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
}

impl Finding {
    fn degraded(code: &'static str, message: String, hint: Hint) -> Self {
        Self { code, severity: Verdict::Degraded, message, hint: Some(hint), fixed: false, remedy: None }
    }

    fn fail(code: &'static str, message: String, hint: Hint) -> Self {
        Self { severity: Verdict::Fail, ..Self::degraded(code, message, hint) }
    }

    fn remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }
}

impl From<Error> for Finding {
    fn from(Error { code, message, hint, .. }: Error) -> Self {
        Self { code, severity: Verdict::Fail, message, hint, fixed: false, remedy: None }
    }
}

/// With `deep`, all saved content is hashed.
pub fn diagnose(session: &Session, deep: bool, fix: bool) -> Diagnosis {
    let mut findings = examine(session, deep);
    if fix {
        let mut fixed: Vec<Finding> = findings
            .into_iter()
            .filter(|it| it.remedy.as_ref().is_some_and(|remedy| apply(session, remedy).is_ok()))
            .collect();
        findings = examine(session, deep);
        fixed.retain(|it| findings.iter().all(|left| left.message != it.message));
        findings.extend(fixed.into_iter().map(|finding| Finding { fixed: true, ..finding }));
    }
    Diagnosis {
        verdict: findings.iter().filter(|it| !it.fixed).map(|it| it.severity).max().unwrap_or(Verdict::Pass),
        findings,
    }
}

fn examine(session: &Session, deep: bool) -> Vec<Finding> {
    // The environment comes first, so that a read-only mount is not blamed on our state.
    let mut findings = environment::check(session).unwrap_or_else(|error| vec![error.into()]);
    if let Err(error) = session.store.check() {
        findings.push(error.into());
        return findings;
    }
    let checks = [
        tasks::lock_files(session),
        tasks::records(session),
        tasks::operations(session),
        saved::archive(session, deep),
        saved::checkpoints(session, deep),
        saved::leftovers(session),
        saved::log(session, deep),
        saved::documents(session),
        environment::neighbours(session),
    ];
    findings.extend(checks.into_iter().flat_map(|check| check.unwrap_or_else(|error| vec![error.into()])));
    findings
}

fn apply(session: &Session, remedy: &Remedy) -> Result<()> {
    match remedy {
        Remedy::Recover => recover::all(session, recover::Options::default()).map(drop),
        Remedy::Purge => {
            purge::all(&session.repo, &session.store, purge::Keep::pool(settings::spares(&session.repo)?), true)
                .map(drop)
        }
        Remedy::CloseRecord(name) => {
            release::release(session, &release::Request { selectors: vec![name.clone()], ..Default::default() })
                .map(drop)
        }
        Remedy::Keep { name, commit } => Operation::holding(session, &[], |operation| {
            let mut plan = Plan::new(Receipt::new("repaired", format!("put back the ref {name}"), []));
            plan.finishing.push(Step::Keep { name: name.clone(), commit: *commit });
            operation.apply(plan)
        }),
    }
}
