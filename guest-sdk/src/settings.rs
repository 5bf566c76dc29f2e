use serde::de::DeserializeOwned;

/// Reads settings, refusing unknown keys whether or not the type asks for that.
pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    strictly(json).or_else(|error| match strictly("null") {
        // A unit struct, which serde reads only from null.
        Ok(unit) if json == "{}" => Ok(unit),
        Ok(_) => Err("this policy takes none; remove them".into()),
        Err(_) => Err(error),
    })
}

fn strictly<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    let mut unknown = None;
    let mut note = |path: serde_ignored::Path<'_>| {
        unknown.get_or_insert_with(|| path.to_string().replace(".?", ""));
    };
    let mut reader = serde_json::Deserializer::from_str(json);
    let result = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(&mut reader, &mut note));
    // A misspelt key explains a missing one, so it is reported first.
    if let Some(key) = unknown {
        return Err(format!("unknown key `{key}`; correct or remove it"));
    }
    result.map_err(|error| {
        let message = error.inner().to_string();
        // The position is in JSON that nobody wrote.
        let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
        match error.path().iter().next() {
            Some(_) => format!("{}: {cause}", error.path()),
            None => cause.into(),
        }
    })
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::parse;

    #[derive(Debug, PartialEq, Deserialize)]
    struct Unit;

    #[derive(Debug, PartialEq, Deserialize)]
    struct Outer {
        inner: Option<Vec<Inner>>,
    }

    #[derive(Debug, PartialEq, Deserialize)]
    struct Inner {
        count: u8,
    }

    #[test]
    fn a_unit_struct_takes_no_settings() {
        assert_eq!(parse("{}"), Ok(Unit));
        assert_eq!(parse::<Unit>(r#"{"a":1}"#).unwrap_err(), "this policy takes none; remove them");
    }

    #[test]
    fn a_misspelt_key_is_named_at_any_depth() {
        let error = parse::<Outer>(r#"{"inner":[{"cuont":1}]}"#).unwrap_err();
        assert_eq!(error, "unknown key `inner.0.cuont`; correct or remove it");
    }

    #[test]
    fn a_wrong_value_is_named_by_its_path() {
        let error = parse::<Outer>(r#"{"inner":[{"count":"two"}]}"#).unwrap_err();
        assert_eq!(error, r#"inner[0].count: invalid type: string "two", expected u8"#);
    }
}
