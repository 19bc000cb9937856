//! Real `--json` output against the published schemas.

use std::collections::BTreeSet;

use boon::{Compiler, Schemas};
use serde_json::{Value, json};

use super::{source, source_files};
use crate::support::{Sandbox, exit};

/// A line is a command that must succeed, one after `!` that must fail, or a script after `$`.
const TOUR: &str = r#"
    $ git config wt.ledger backlog; git config wt.check true; git config wt.ports 4000-4999
    $ git config -f .wtconfig wt.shared package.json; git add .wtconfig; git commit -m settings
    trust
    acquire task --dry-run
    acquire task --scope src --authority schema --label role=review
    ! acquire other --authority schema
    $ git worktree add ../plain; git worktree add ../unmanaged
    adopt ../plain
    set task --label role=author
    park task
    resume task
    lease take task
    lease renew task
    bind add container task
    list --size
    show task
    bind remove container task
    lease drop task
    path task
    switch task
    guard README.md
    run task -- true
    ! run task -- sh -c 'exit 7'
    run --all -- true
    $ echo edit >>README.md
    checkpoint -m first
    $ git checkout README.md
    checkpoint diff @1
    checkpoint show @1
    restore @1
    checkpoint list
    undo
    checkpoint drop @1
    $ cd ../plain; echo draft >notes.txt; echo secret >.env; mkdir node_modules; touch node_modules/.package-lock.json
    ! release plain
    clean plain
    archive create plain
    archive list
    archive show plain
    archive restore plain
    release --force plain
    archive delete plain --yes
    $ git wt run task -- sh -c 'echo edit >>src/main.c; git commit -am edit'
    handoff task
    land task --dry-run
    land task --no-wait
    queue list
    queue drop task
    queue retry task
    queue run
    queue log task
    pool fill 1
    pool list
    pool drain
    $ mkdir backlog; for id in a b; do printf -- '---\nid: %s\nnumber: 7\n---\n' $id >backlog/$id.md; done
    ! ledger check
    ledger propose
    ledger repair
    ledger check
    ledger next
    hook install
    hook run pre-commit
    hook uninstall
    setup
    shell-init bash
    gc
    doctor
    recover
    log"#;

fn schema_of(envelope: &Value) -> String {
    format!("{}.json", envelope["command"].as_str().unwrap().split(' ').next().unwrap())
}

fn validate(envelope: &Value) -> Result<(), String> {
    let (file, mut schemas) = (source("man/schemas").join(schema_of(envelope)), Schemas::new());
    let schema = Compiler::new().compile(file.to_str().unwrap(), &mut schemas).map_err(|error| format!("{error:#}"))?;
    schemas.validate(envelope, schema).map_err(|error| format!("{error:#}\nin {envelope}"))
}

#[test]
fn every_schema_fits_what_its_command_prints() {
    let repo = Sandbox::new();
    let mut envelopes = Vec::new();

    for line in TOUR.trim().lines().map(str::trim) {
        if let Some(script) = line.strip_prefix("$ ") {
            repo.sh(script);
        } else {
            let output = repo.wt("--json").words(line.trim_start_matches('!')).run();
            assert_eq!(output.status != 0, line.starts_with('!'), "{output}");
            envelopes.push(output.json());
        }
    }

    let faults: Vec<_> = envelopes.iter().filter_map(|envelope| validate(envelope).err()).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    let tried: BTreeSet<_> = envelopes.iter().map(schema_of).collect();
    assert_eq!(tried, source_files("man/schemas", ".json").into_iter().collect());
}

#[test]
fn wrong_usage_and_fatal_errors_fit_too() {
    let repo = Sandbox::new();

    for command in ["list", "lease take"] {
        validate(&repo.wt(command).arg("--frobnicate").json(exit::USAGE)).unwrap();
        validate(&repo.beside("home").wt(command).json(exit::FATAL)).unwrap();
    }
}

#[test]
fn a_schema_rejects_a_wrong_result() {
    let mut envelope = Sandbox::new().wt("list").json(0);
    validate(&envelope).unwrap();

    envelope["result"]["worktrees"][0]["name"] = json!(7);

    assert!(validate(&envelope).is_err());
}
