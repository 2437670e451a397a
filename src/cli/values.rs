//! Parsers of options' values.

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use saliens::view::Layout;
use strum::VariantNames;

/// A parser of an enum's names, which also lists them in the help.
pub fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.to_lowercase().parse::<T>())
}

/// A parser of the layouts' names, which also lists them in the help.
pub fn layout() -> impl TypedValueParser<Value = Layout> {
    PossibleValuesParser::new(Layout::all().map(Layout::name))
        .try_map(|name| name.parse::<Layout>())
}

/// A parser of a number, or a fraction such as 30000/1001, within these limits.
pub fn number(least: f64, most: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let (above, below) = text.split_once('/').unwrap_or((text, "1"));
        let value = above.parse::<f64>().ok().zip(below.parse::<f64>().ok()).map(|(a, b)| a / b);
        value.filter(|v| (least..=most).contains(v)).ok_or(format!("expected {least} to {most}"))
    }
}
