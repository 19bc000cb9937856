//! A repository of one file, for jobs in which a checkout would hide the cost that is being measured.

use std::fs;

use anyhow::Result;

use crate::bench::command::Checked;
use crate::bench::repository::Repository;

/// Makes the repository `name` beside `input`, or resets the one that an earlier run made.
pub fn beside<'a>(input: &Repository<'a>, name: &str) -> Result<Repository<'a>> {
    let (tools, path) = (input.tools, input.path.with_file_name(name));
    if !path.exists() {
        fs::create_dir(&path)?;
        fs::write(path.join("main.c"), "int main(void) {}\n")?;
        for args in [["init", "--initial-branch=main"], ["add", "main.c"], ["commit", "--message=Start"]] {
            tools.git(&path, &args).checked()?;
        }
        Repository::seal(tools, &path)?;
    }
    let repo = Repository::open(tools, path)?;
    repo.reset()?;
    Ok(repo)
}
