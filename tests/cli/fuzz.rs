//! Our parsers, fed damaged and mangled input. `FUZZ_CASES` says how much; the cases are the same on every run.

use std::{fs, path::PathBuf};

use bstr::ByteSlice;
use fastrand::Rng;
use serde_json::Value;

use crate::support::{Command, Output, Sandbox, exit, extent, walk};

/// What our formats give a meaning to, and what is no text.
const TOKENS: &[&[u8]] = &[
    b"\0",
    b"\n",
    b"\r\n",
    b"\r",
    b"\t",
    b"\xff",
    b"\xef\xbb\xbf",
    "é".as_bytes(),
    b"\"",
    b"'",
    b"\\",
    b"\\ud800",
    b"{",
    b"}",
    b"[",
    b"]",
    b",",
    b": ",
    b"- ",
    b"---\n",
    b"&a ",
    b"*a",
    b"!!binary ",
    b"|\n",
    b"#",
    b"null",
    b"-1",
    b"1e999",
    b"18446744073709551616",
    b"../",
];

fn cases(share: u64) -> impl Iterator<Item = Rng> {
    (0..extent("FUZZ_CASES", 60) / share).inspect(|seed| eprintln!("case {seed}")).map(Rng::with_seed)
}

fn mangle(random: &mut Rng, original: &[u8]) -> Vec<u8> {
    let mut bytes = original.to_vec();
    while bytes == original || random.u8(..3) == 0 {
        let at = random.usize(..=bytes.len());
        let span = at..(at + random.usize(1..24)).min(bytes.len());
        let token = *random.choice(TOKENS).unwrap();
        match random.u8(..7) {
            0 => bytes.truncate(at),
            1 => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 1 << random.u8(..8)),
            2 => drop(bytes.drain(span)),
            3 => drop(bytes.splice(at..at, bytes[span].to_vec())),
            4 => drop(bytes.splice(span, token.to_vec())),
            5 => drop(bytes.splice(at..at, token.repeat(random.usize(1..300)))),
            _ => drop(bytes.splice(at..at, token.to_vec())),
        }
    }
    bytes
}

/// Whatever the answer, it is one envelope with a documented status.
#[track_caller]
fn answer(command: Command) -> Output {
    let output = command.arg("--json").run();
    assert!([0, exit::REFUSED, exit::BUSY, exit::UNFINISHED, exit::FATAL].contains(&output.status), "{output}");
    assert!(serde_json::from_slice::<Value>(&output.stdout).is_ok(), "{output}");
    output
}

/// Every kind of document, with a forced release that was killed half way, and work that exists only once.
fn scene() -> (Sandbox, Vec<PathBuf>) {
    let repo = Sandbox::new();
    repo.commit_wtconfig("ledger = docs");
    repo.sh("git wt trust; git wt ledger next; git wt log --consumer reader --ack 1
        for task in live archived killed queued landed; do git wt acquire $task; done
        for task in live archived killed; do (cd ../repo.wt/$task
            mkdir scratch; for file in notes .env scratch/db; do echo planted-$task-$file >$file; done)
        done
        for task in queued landed; do git -C ../repo.wt/$task commit -qm $task --allow-empty; done
        git wt land landed; git wt land --no-wait queued; git wt archive create archived
        cd ../repo.wt/live; echo planted-earlier | tee earlier earlier.log; git wt checkpoint --with earlier.log
        rm earlier earlier.log; git wt recover");
    repo.shell("strace -o /dev/null -e inject=renameat2:signal=KILL:when=5 git-wt release --force killed")
        .exits(exit::KILLED);
    assert!(repo.place_of("killed").has("notes") && !repo.place_of("killed").has("scratch"));

    let files = walk(&repo.path.join(".git")).into_iter().filter(|(_, stat)| stat.is_file());
    let mut documents: Vec<PathBuf> = files.map(|(path, _)| repo.path.join(".git").join(path)).collect();
    documents.retain(|path| fs::read(path).unwrap().starts_with(br#"{"format":"#));
    (repo, documents)
}

/// Whether it says what it said before, or a part of that from the start, as a crash can leave of a log or a journal.
fn is_innocent(path: &std::path::Path, original: &[u8], mangled: &[u8]) -> bool {
    let values = |bytes: &[u8]| -> Vec<Option<Value>> {
        let mut lines: Vec<_> = bytes.lines_with_terminator().collect();
        lines.pop_if(|last| (path.ends_with("log") || path.ends_with("journal")) && !last.ends_with(b"\n"));
        lines.iter().map(|line| serde_json::from_slice(&line.to_ascii_lowercase()).ok()).collect()
    };
    let (before, after) = (values(original), values(mangled));
    before == after || (before.len() > 1 && (before.starts_with(&after) || mangled.contains(&0)))
}

#[test]
#[ignore = "needs strace"]
fn damaged_state_is_reported_by_name() {
    let (repo, mut documents) = scene();
    // Caches and drafts are made again, and nothing reads what an operation has staged or a released worktree's marker.
    documents.retain(|path| {
        let is_unread = ["baseline", "/admin/git-wt-marker", ".leftover/", ".draft"]
            .iter()
            .any(|it| path.to_str().unwrap().contains(it));
        !is_unread
    });
    for mut random in cases(1) {
        let path = random.choice(&documents).unwrap();
        let original = fs::read(path).unwrap();
        let mangled = mangle(&mut random, &original);
        fs::write(path, &mangled).unwrap();

        let commands = [
            "list",
            "show live",
            "log",
            "archive list",
            "checkpoint list -w live",
            "queue list --all",
            "recover -n",
            "gc -n",
        ];
        answer(repo.git_wt(random.choice(commands).unwrap()));
        let report = answer(repo.git_wt("doctor --deep")).text();
        let is_named = report.contains(&format!("{}'", path.display()));
        assert!(is_named || is_innocent(path, &original, &mangled), "{path:?}: {:?}\n{report}", mangled.as_bstr());
        fs::write(path, original).unwrap();
    }
}

#[test]
#[ignore = "needs strace"]
fn damaged_state_never_gets_work_deleted() {
    for mut random in cases(15) {
        let (repo, documents) = scene();
        for path in random.choose_multiple(&documents, 3) {
            eprintln!("mangling {path:?}");
            fs::write(path, mangle(&mut random, &fs::read(path).unwrap())).unwrap();
        }
        for command in
            ["recover", "gc --expire 0s", "doctor --fix", "pool drain", "queue run", "acquire next", "recover"]
        {
            answer(repo.git_wt(command));
        }

        let found = repo.sh("git gc -q --prune=now; grep -rh ^planted- ../repo.wt .git/git-wt
            git cat-file --batch --batch-all-objects | grep -a ^planted-");
        let tasks = ["live", "archived", "killed"].iter();
        for line in tasks.flat_map(|task| ["notes", ".env", "scratch/db"].map(|file| format!("planted-{task}-{file}")))
        {
            assert!(found.contains(&line), "{line} is lost");
        }
        assert!(found.matches("planted-earlier").count() >= 2, "the checkpoint is lost");
    }
}

const ITEM: &[u8] =
    b"---\nid: item\nnumber: 7 # was 7\ntitle: \"7 ways\"\nnested: &a {number: 7}\nrelated: [first]\n---\nText 7.\n";

#[test]
fn mangled_front_matter_is_reported_or_has_only_its_number_changed() {
    let repo = Sandbox::new();
    repo.sh(r"mkdir backlog; printf -- '---\nid: first\nnumber: 7\n---\n' >backlog/first.md; git add backlog; git commit -qm item");
    let (path, mut repairs) = (repo.join("backlog/item.md"), 0);
    for mut random in cases(1) {
        let mangled = mangle(&mut random, ITEM);
        fs::write(&path, &mangled).unwrap();

        let output = answer(repo.git_wt("ledger repair --dir backlog"));
        assert!(output.status == 0 || output.text().contains("item.md"), "{output}");
        let now = fs::read(&path).unwrap();
        let differing: Vec<_> = mangled.iter().zip(&now).filter(|(before, after)| before != after).collect();
        assert!(now.len() == mangled.len() && matches!(differing[..], [] | [(b'7', b'8')]), "{:?}", now.as_bstr());
        if !differing.is_empty() {
            repo.git_wt("ledger check --dir backlog").ok();
            repairs += 1;
        }
    }
    assert!(repairs > 0);
}

#[test]
fn mangled_hook_input_and_requests_take_nothing_away() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.plant("dirty");
    repo.sh(r"mkdir backlog; for id in a b; do printf -- '---\nid: %s\nnumber: 1\n---\n' $id >backlog/$id.md; done");
    let (work, request) = (task.fingerprint(), repo.wt("ledger propose --dir backlog").result()["request"].to_string());
    let inputs = [
        ("hook worktree-create", r#"{"name": "fix", "cwd": ".", "session_id": "1234", "more": [1]}"#.to_owned()),
        (
            "hook worktree-remove",
            format!(r#"{{"worktree_path": "{}", "cwd": ".", "session_id": "1234"}}"#, task.text()),
        ),
        ("ledger repair --dir backlog --input - -n", request),
    ];
    for mut random in cases(1) {
        let (command, input) = random.choice(&inputs).unwrap();
        fs::write(repo.beside("input"), mangle(&mut random, input.as_bytes())).unwrap();
        answer(repo.shell(&format!(r#"exec git-wt {command} "$0" <../input"#)));
        // Without its session_id, the hook's input is a valid request to release.
        if !task.exists() {
            repo.wt("undo").ok();
        }
    }
    work.assert_same(&task.fingerprint());
    repo.assert_git_is_content();
}
