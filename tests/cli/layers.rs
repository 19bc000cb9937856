//! Imports point down the list of modules in `lib.rs`.

use std::{fs, path::Path};

use crate::support::walk;

#[test]
fn no_module_imports_one_above_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let library = fs::read_to_string(source.join("lib.rs")).unwrap();
    let layers: Vec<&str> = library.lines().filter_map(|line| line.strip_suffix(';')?.split("mod ").nth(1)).collect();
    assert_eq!((layers[0], layers[layers.len() - 1]), ("cli", "base"));

    for (path, _) in walk(&source).iter().filter(|(path, _)| path.extension().is_some_and(|it| it == "rs")) {
        let Some(own) = layers.iter().position(|layer| path.with_extension("").starts_with(layer)) else { continue };
        let text = fs::read_to_string(source.join(path)).unwrap();
        for import in text.split("crate::").skip(1) {
            let above = first_segments(import).into_iter().find(|module| layers[..own].contains(module));
            assert_eq!(above, None, "in {path:?}");
        }
    }
}

/// The modules that what follows `crate::` names: one, or one for each part of a list in braces.
fn first_segments(import: &str) -> Vec<&str> {
    let word = |at: usize| import[at..].trim_start().split(|c: char| !c.is_alphanumeric()).next().unwrap();
    let (mut modules, mut depth) = (vec![word(0)], 0);
    for (at, letter) in import.char_indices() {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        match (depth, letter) {
            (0, _) => break,
            (1, '{' | ',') => modules.push(word(at + 1)),
            _ => {}
        }
    }
    modules
}
