//! Large: the whole kernel tree in one commit.

use std::path::Path;

use anyhow::Result;

use crate::bench::command::Checked;
use crate::bench::tools::Tools;

pub fn build(tools: &Tools, kernel: &Path, dir: &Path) -> Result<()> {
    super::extract(tools, kernel, &[], dir)?;
    // Packing compresses every object anew, so compressing the loose ones is wasted time.
    // The kernel tracks some files that its own rules ignore, hence `--force`.
    tools.git(dir, &["-c", "core.looseCompression=0", "add", "--all", "--force"]).checked()?;
    tools.git(dir, &["commit", "--quiet", "--message", "Import linux-source-6.1"]).checked()?;
    Ok(())
}
