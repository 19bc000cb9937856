//! The output of each ecosystem is known by evidence, and never by its name alone.

use crate::support::{Dir, Sandbox};

/// Each tool's output, as a directory and the files in it, and the files beside it from which the tool builds.
const OUTPUTS: &[(&str, &str, &str)] = &[
    ("node_modules", "pad/index.js", "package.json"),
    (".next", "BUILD_ID build-manifest.json server/page.js", "package.json next.config.js"),
    (".nuxt", "nuxt.d.ts tsconfig.json", "package.json nuxt.config.ts"),
    (".svelte-kit", "ambient.d.ts generated/root.js", "package.json svelte.config.js"),
    ("dist", "index.html assets/index-Bx1_9aQz.js", "package.json vite.config.js"),
    (".parcel-cache", "data.mdb lock.mdb", "package.json"),
    (".turbo", "cache/1a.tar.zst", "package.json turbo.json"),
    (".gradle", "8.5/gc.properties buildOutputCleanup/cache.properties", "settings.gradle build.gradle"),
    ("build", "classes/java/main/App.class tmp/compileJava/previous-compilation-data.bin", "build.gradle.kts"),
    ("target", "classes/App.class maven-status/maven-compiler-plugin/inputFiles.lst", "pom.xml"),
    ("out", "CMakeCache.txt CMakeFiles/cmake.check_cache cmake_install.cmake Makefile", "CMakeLists.txt"),
];

const PACKAGE: &str = r#"{"scripts": {"build": "vite build"},
    "devDependencies": {"next": "*", "nuxt": "*", "@sveltejs/kit": "*", "parcel": "*"}}"#;

/// Creates empty files in a directory, which it returns.
fn touch(directory: Dir, files: &str) -> Dir {
    for file in files.split(' ').map(|file| directory.join(file).path) {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, "").unwrap();
    }
    directory
}

/// Makes a project for each tool, cleans them all, and returns the outputs that are still there.
fn outputs_left(make: impl Fn(Dir, &str, &str, &str)) -> Vec<&'static str> {
    let repo = Sandbox::new();
    let project = |output| repo.join(format!("project-{output}"));
    for (output, files, sources) in OUTPUTS {
        make(project(output), output, files, sources);
    }
    let ignored = OUTPUTS.iter().map(|(output, ..)| format!("{output}/\n"));
    std::fs::write(repo.join(".gitignore"), ignored.collect::<String>()).unwrap();
    repo.git("add -A");

    repo.wt("clean").ok();

    OUTPUTS.iter().filter(|(output, ..)| project(output).has(output)).map(|(output, ..)| *output).collect()
}

#[test]
fn what_each_tool_makes_goes() {
    let left = outputs_left(|project, output, files, sources| {
        let project = touch(project, sources);
        if project.has("package.json") {
            std::fs::write(project.join("package.json"), PACKAGE).unwrap();
        }
        touch(project.join(output), files);
    });

    assert_eq!(left, [""; 0]);
}

#[test]
fn a_directory_that_only_has_the_name_stays() {
    let left = outputs_left(|project, output, _, _| {
        touch(touch(project, "README.md").join(output), "results.csv");
    });

    assert_eq!(left, OUTPUTS.iter().map(|(output, ..)| *output).collect::<Vec<_>>());
}

fn stays_in_place(file: &str, work: &str) {
    let repo = Sandbox::new();
    repo.plant("built");
    repo.sh(&format!("mkdir -p $(dirname {file}); echo mine >{file}; {work}"));

    repo.wt("clean").ok();

    assert_eq!(repo.read(file), "mine");
}

cases!(stays_in_place {
    a_tracked_file_in_build_output("target/debug/kept.txt", "git add -f target/debug/kept.txt");
    a_tracked_file_that_a_setting_calls_disposable("a.log", "git add -f a.log; git config wt.disposable '*.log'");
    build_output_that_is_not_ignored("target/debug/app", "sed -i /target/d .gitignore");
    assets_that_vite_did_not_make("dist/assets/logo.psd", r#"echo dist >>.gitignore; echo '"vite build"' >package.json"#);
    a_script_whose_name_only_looks_hashed("dist/assets/my-tracking.js", r#"echo dist >>.gitignore; echo '"vite build"' >package.json"#);
    a_source_beside_what_a_venv_creates(".venv/app.py", "");
    a_source_in_an_ignored_project_that_cmake_built_in_place(
        "scratch/main.c",
        "cd scratch; mkdir CMakeFiles; touch CMakeLists.txt CMakeCache.txt CMakeFiles/cmake.check_cache",
    );
});

#[test]
fn release_names_the_setting_that_would_skip_something_large() {
    let repo = Sandbox::new();
    repo.acquire("first").sh("mkdir scratch; fallocate -l 110M scratch/large");

    let hint = repo.wt("release first").ok().hint("wt.disposable");
    repo.wt("archive delete --yes first").ok();
    repo.sh(&hint);

    repo.acquire("second").sh("mkdir scratch; echo regenerable >scratch/large");
    repo.wt("clean second").ok();
    assert!(!repo.has_on_disk("regenerable"));
}
