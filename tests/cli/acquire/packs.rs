//! A checkout reads packs itself, however git has laid them out.

use std::fs;

use crate::support::Sandbox;

/// Commits files in several directories, each an edit of one of those before it, and packs them as deltas.
fn with_similar_files(size: usize, repack: &str) -> Sandbox {
    let (repo, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(size as u64));
    let mut versions: Vec<Vec<u8>> = vec![(0..size).map(|_| random.alphanumeric() as u8).collect()];
    for number in 0..8 {
        let mut bytes = versions[versions.len() - 1 - random.usize(..versions.len().min(2))].clone();
        for _ in 0..5 {
            let at = random.usize(..bytes.len() - 400);
            bytes.splice(at..at + random.usize(..400), vec![random.u8(..); random.usize(..400)]);
        }
        fs::create_dir_all(repo.join(format!("part-{number}"))).unwrap();
        fs::write(repo.join(format!("part-{number}/data")), &bytes).unwrap();
        versions.push(bytes);
    }
    repo.sh(&format!("git add -A; git commit -qm similar; git -c core.compression=1 {repack} -adfq"));
    assert!(repo.sh("git verify-pack -s .git/objects/pack/*.idx").contains("chain length = 2"));
    repo
}

fn deltas_give_the_committed_bytes(size: usize, repack: &str) {
    let repo = with_similar_files(size, repack);

    let task = repo.acquire("task");

    repo.sh(&format!("diff -r -x .git . {}", task.text()));
}

cases!(deltas_give_the_committed_bytes {
    of_small_files(5000, "repack");
    of_files_that_are_written_together(300 << 10, "repack");
    of_files_that_take_turns((3 << 20) + 100, "repack");
    that_name_their_bases_by_id(300 << 10, "-c repack.useDeltaBaseOffset=false repack");
});

#[test]
fn a_damaged_pack_gives_an_error_or_the_right_bytes() {
    let repo = with_similar_files(5000, "repack");
    let pack = repo.join(repo.sh("chmod u+w .git/objects/pack/*.pack; ls .git/objects/pack/*.pack"));
    let (sound, mut random, mut failures) = (fs::read(&pack).unwrap(), fastrand::Rng::with_seed(1), 0);
    for round in 0..40 {
        let mut bytes = sound.clone();
        bytes[random.usize(12..sound.len())] ^= 1 << random.u8(..8);
        fs::write(&pack, bytes).unwrap();

        let output = repo.wt(&format!("acquire task-{round}")).run();

        if output.status == 0 {
            repo.sh(&format!("diff -r -x .git . {}", output.text()));
        } else {
            assert!(!output.to_string().contains("panicked") && !repo.place_of(&format!("task-{round}")).exists());
            failures += 1;
        }
    }
    assert!(failures > 20, "only {failures} were noticed");
}
