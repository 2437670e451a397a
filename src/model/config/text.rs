//! A configuration as TOML text.

use toml_edit::{DocumentMut, Item, TableLike, Value};

use super::{Config, Preset};
use crate::{Error, Result};

impl Config {
    /// This configuration with the keys of a TOML document changed.
    ///
    /// Ranges are left to [`Config::validate`], since a later change may complete this one.
    pub fn merged(&self, toml: &str) -> Result<Self> {
        let changes: DocumentMut = toml.parse().map_err(|error: toml_edit::TomlError| {
            let before = error.span().and_then(|span| toml.get(..span.start)).unwrap_or_default();
            let line = before.matches('\n').count() + 1;
            Error::Config(format!("line {line}: {}", error.message().replace('\n', "; ")))
        })?;
        self.with(&changes)
    }

    /// This configuration with one `KEY=VALUE` changed, as in `weights.motion=0`.
    ///
    /// Words need no quotes. Ranges are left to [`Config::validate`].
    pub fn with_setting(&self, setting: &str) -> Result<Self> {
        let malformed = || {
            Error::Config(format!(
                "`{}` is not KEY=VALUE, as in weights.motion=0",
                setting.escape_debug()
            ))
        };
        let (key, value) = setting.split_once('=').ok_or_else(malformed)?;
        let value = value.trim().parse().unwrap_or_else(|_| Value::from(value.trim()));
        self.with(&format!("{key} = {value}").parse().map_err(|_| malformed())?)
    }

    /// The whole configuration as TOML, with a comment on each key.
    pub fn to_toml(&self) -> String {
        let (_, tables) =
            Preset::Default.toml().split_once("\n\n").expect("the preset has a heading");
        let mut commented: DocumentMut = tables.parse().expect("the embedded presets are valid");
        merge(commented.as_table_mut(), self.document().as_table());
        commented.to_string()
    }

    fn document(&self) -> DocumentMut {
        toml_edit::ser::to_document(self).unwrap_or_default()
    }

    fn with(&self, changes: &DocumentMut) -> Result<Self> {
        let mut document = self.document();
        merge(document.as_table_mut(), changes.as_table());
        serde_path_to_error::deserialize(toml_edit::de::Deserializer::from(document)).map_err(
            |error| {
                let cause = error.inner().message().replace("unknown field", "unknown key");
                Error::Config(format!("{}: {cause}", error.path()).replace('\n', "\\n"))
            },
        )
    }
}

/// Writes `changes` over `table`, keeping its comments.
fn merge(table: &mut dyn TableLike, changes: &dyn TableLike) {
    for (key, change) in changes.iter() {
        let item = table.entry(key).or_insert(Item::None);
        if let (Some(table), Some(changes)) = (item.as_table_like_mut(), change.as_table_like()) {
            merge(table, changes);
        } else if let Some(old) = std::mem::replace(item, change.clone()).as_value()
            && let Some(new) = item.as_value_mut()
        {
            *new.decor_mut() = old.decor().clone();
        }
    }
}
