//! The output of common build tools. A name alone proves nothing: the project must use the tool, and the directory
//! must look like its work.

use std::{ffi::OsString, path::Path};

use bstr::ByteSlice;
use gix_glob::wildmatch;

use crate::{
    base::Result,
    os::{Stat, fs},
};

struct Output {
    /// Its name, or after a `*` the end of its name.
    name: &'static str,
    /// One of these files is beside it.
    beside: &'static [&'static str],
    /// And that file mentions this.
    mentions: &'static str,
    /// One of these is in it, if any is listed. The last part of each may have wildcards.
    inside: &'static [&'static str],
    evidence: &'static str,
}

const NODE: &[&str] = &["package.json"];
const GRADLE: &[&str] = &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
const PYTHON: &[&str] = &["pyproject.toml", "setup.py", "setup.cfg"];

#[rustfmt::skip]
const OUTPUTS: &[Output] = &[
    Output { name: "node_modules", beside: NODE, mentions: "", inside: &[], evidence: "node_modules beside a package.json" },
    Output { name: ".next", beside: NODE, mentions: "\"next\"", inside: &["BUILD_ID", "build-manifest.json", "cache"], evidence: "output of Next.js" },
    Output { name: ".nuxt", beside: NODE, mentions: "\"nuxt\"", inside: &["nuxt.d.ts", "tsconfig.json"], evidence: "output of Nuxt" },
    Output { name: ".svelte-kit", beside: NODE, mentions: "\"@sveltejs/kit\"", inside: &["generated"], evidence: "output of SvelteKit" },
    Output { name: ".angular", beside: NODE, mentions: "\"@angular/", inside: &["cache"], evidence: "Angular's cache" },
    Output { name: ".parcel-cache", beside: NODE, mentions: "\"parcel\"", inside: &["data.mdb"], evidence: "Parcel's cache" },
    Output { name: ".turbo", beside: &["turbo.json"], mentions: "", inside: &["cache", "cookies"], evidence: "Turborepo's cache" },
    // These two empty their directories on every build.
    Output { name: "dist", beside: NODE, mentions: "vite build", inside: &["assets/index[-.]????????.js", "assets/main[-.]????????.js", ".vite"], evidence: "output of Vite" },
    Output { name: "build", beside: NODE, mentions: "\"react-scripts\"", inside: &["asset-manifest.json"], evidence: "output of react-scripts" },
    Output { name: ".eslintcache", beside: NODE, mentions: "\"eslint\"", inside: &[], evidence: "ESLint's cache" },
    Output { name: "*.tsbuildinfo", beside: &["tsconfig.json"], mentions: "", inside: &[], evidence: "TypeScript's build information" },
    Output { name: "target", beside: &["Cargo.toml"], mentions: "", inside: &[".rustc_info.json"], evidence: "output of cargo" },
    Output { name: "target", beside: &["pom.xml"], mentions: "", inside: &["maven-status", "maven-archiver"], evidence: "output of Maven" },
    Output { name: ".gradle", beside: GRADLE, mentions: "", inside: &["buildOutputCleanup", "vcs-1"], evidence: "Gradle's cache" },
    Output { name: "build", beside: GRADLE, mentions: "", inside: &["classes", "intermediates", "kotlin"], evidence: "output of Gradle" },
    Output { name: "*.egg-info", beside: PYTHON, mentions: "", inside: &["SOURCES.txt"], evidence: "metadata from setuptools" },
];

/// What shows that a tool made `path`, if anything does.
pub fn evidence(path: &Path) -> Option<&'static str> {
    let name = path.file_name()?.as_encoded_bytes();
    let has = |inner: &&str| {
        let (directory, pattern) = inner.rsplit_once('/').unwrap_or(("", inner));
        let is_match =
            |name: &OsString| wildmatch(pattern.into(), name.as_encoded_bytes().into(), wildmatch::Mode::empty());
        match pattern.contains(['*', '?']) {
            true => fs::names(&path.join(directory)).is_ok_and(|names| names.iter().any(is_match)),
            false => fs::exists(path.join(inner)).unwrap_or(false),
        }
    };
    let matches = |output: &&Output| {
        let uses_tool = |file: &&str| {
            fs::read(path.with_file_name(file))
                .is_ok_and(|text| text.is_some_and(|it| it.contains_str(output.mentions)))
        };
        output.name.strip_prefix('*').map_or(name == output.name.as_bytes(), |end| name.ends_with(end.as_bytes()))
            && (output.name != "node_modules" || !fs::is_file(path).unwrap_or(true))
            && (output.inside.is_empty() || output.inside.iter().any(has))
            && output.beside.iter().any(uses_tool)
    };
    // With its sources in it, a CMake directory was built in place.
    let is_cmake_build = || {
        ["CMakeCache.txt", "CMakeFiles"].iter().all(has)
            && !fs::exists(path.join("CMakeLists.txt")).unwrap_or(true)
            && !was_in_use_before(path, "CMakeFiles").unwrap_or(true)
    };
    OUTPUTS
        .iter()
        .find(matches)
        .map(|output| output.evidence)
        .or_else(|| is_cmake_build().then_some("a CMake build directory"))
}

/// Whether something was in `directory` before the tool made its `first` file there. Editors prepare `.cmake`.
fn was_in_use_before(directory: &Path, first: &str) -> Result<bool> {
    let start = Stat::birth(&directory.join(first))?.plus_seconds(-1);
    let mut names = fs::names(directory)?.into_iter().filter(|name| name != ".cmake");
    names.try_fold(false, |any, name| Ok(any || Stat::birth(&directory.join(name))? < start))
}
