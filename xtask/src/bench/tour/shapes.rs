//! Repositories that nothing was tuned to. Each has `notes.txt` to edit, and is built by a script in an empty one.

pub struct Shape {
    pub name: &'static str,
    pub script: &'static str,
    /// What is installed in every worktree before it is used.
    pub set_up: &'static str,
}

const fn shape(name: &'static str, script: &'static str) -> Shape {
    Shape { name, script, set_up: "" }
}

/// Defines `history <commits> <every nth gets a branch>`, over 200 files.
pub const PRELUDE: &str = r#"
    history() {
        awk -v commits=$1 -v nth=$2 'BEGIN { for (n = 1; n <= commits; n++) {
            printf "commit refs/heads/main\nmark :%d\ncommitter B <b@example.com> %d +0000\ndata 0\n", n, 1600000000 + n
            printf "M 644 inline src/%d/%d.txt\ndata <<END\n%d\nEND\n", n % 10, n % 200, n
            if (n % nth == 0) printf "reset refs/heads/old/%d\nfrom :%d\n", n, n
        } }' | git fast-import --quiet
        git reset -q --hard
    }"#;

pub const ALL: &[Shape] = &[
    shape("tiny", ""),
    // webpack, with its 1,100 development dependencies. One more is not in the registry.
    Shape {
        name: "javascript",
        script: "npm pack --silent webpack@5.97.1 | xargs -I {} sh -c 'tar xf {} --strip-components 1; rm {}'
            npm pkg delete devDependencies.tooling; echo node_modules >.gitignore
            npm install --ignore-scripts --legacy-peer-deps --no-audit --no-fund --no-package-lock --loglevel error",
        set_up: "cp -al $MAIN/node_modules .",
    },
    shape("branches", "history 10000 1"),
    shape("deep", "history 100000 100000"),
    shape(
        "lfs",
        "git lfs install --local; git lfs track '*.png'
        mkdir art; head -c 100M /dev/urandom | split -b 512K --additional-suffix .png - art/",
    ),
    shape("binaries", "head -c 400M /dev/urandom | split -b 50M --additional-suffix .bin"),
    shape("worktrees", "history 200 200"),
];
