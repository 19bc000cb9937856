//! Users' names for allocations and for themselves, checked once, where they enter.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::{Error, Result, text},
    git::Config,
    os::fs,
};

/// With room for a suffix, this still fits a file name.
const LONGEST: usize = 200;

fn check(what: &str, text: &str) -> Result<()> {
    let problem = if text.trim().is_empty() {
        "it is empty".to_owned()
    } else if text.len() > LONGEST {
        format!("it is longer than {LONGEST} bytes")
    } else if text::printable(text) != text {
        "it has a control character".to_owned()
    } else {
        return Ok(());
    };
    Err(Error::refused("invalid-name", format!("'{text:.LONGEST$}' is not a valid {what}: {problem}")))
}

/// The name of an allocation.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Name(String);

impl Name {
    pub fn parse(text: &str) -> Result<Self> {
        check("name", text)?;
        if text.starts_with('-') || text.split('/').any(|part| part.is_empty() || part.starts_with('.')) {
            let message = format!("'{text}' is not a valid name: it may not look like an option or a path");
            return Err(Error::refused("invalid-name", message));
        }
        Ok(Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Who a task belongs to. It prevents accidents, and is not authentication.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Owner(String);

impl Owner {
    pub fn parse(text: &str) -> Result<Self> {
        check("owner", text).map(|()| Self(text.to_owned()))
    }

    /// `GIT_WT_OWNER`, else git's user, else the login name.
    pub fn of_caller<'a>(config: impl FnOnce() -> Result<&'a Config>) -> Result<Self> {
        let variable = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(|it| it.to_string_lossy().into());
        let owner: Option<String> = match variable("GIT_WT_OWNER") {
            Some(owner) => Some(owner),
            None => config().map(|config| config.string("user.name").or_else(|| config.string("user.email")))?,
        };
        let login = || variable("USER").unwrap_or_else(|| format!("uid {}", fs::current_user()));
        Self::parse(&owner.unwrap_or_else(login))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A short key of the user's choosing: an authority, a label's key, a binding or a consumer.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Tag(String);

impl Tag {
    pub fn parse(text: &str) -> Result<Self> {
        check("key", text).map(|()| Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
