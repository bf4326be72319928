//! Prompt templates, in the syntax of Python's format strings: `{name}` is filled once, `{{` and `}}` are braces.

#[derive(Clone, Debug)]
pub struct Template {
    /// Each piece of fixed text, and the placeholder after it.
    parts: Vec<(String, Option<String>)>,
}

impl Template {
    pub fn parse(source: &str, known: &[&str]) -> Result<Self, String> {
        let mut parts = Vec::new();
        let mut fixed = String::new();
        let mut rest = source;
        while let Some(at) = rest.find(['{', '}']) {
            fixed.push_str(&rest[..at]);
            rest = &rest[at..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                fixed.push_str(&rest[..1]);
                rest = &rest[2..];
                continue;
            }
            let name = rest.strip_prefix('{').and_then(|inner| inner.split_once('}')).map(|(name, _)| name);
            let Some(name) = name.filter(|name| known.contains(name)) else {
                let line = 1 + source[..source.len() - rest.len()].matches('\n').count();
                let shown = crate::base::text::clip(rest.lines().next().unwrap_or_default(), 30);
                let known = known.join(", ");
                return Err(format!(
                    "line {line}: {shown:?} is no placeholder ({known}); double a brace to keep it"
                ));
            };
            parts.push((std::mem::take(&mut fixed), Some(name.to_owned())));
            rest = &rest[name.len() + 2..];
        }
        parts.push((fixed + rest, None));
        Ok(Self { parts })
    }

    pub fn uses(&self, placeholder: &str) -> bool {
        self.parts.iter().any(|(_, name)| name.as_deref() == Some(placeholder))
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.parts.iter().any(|(fixed, _)| fixed.contains(word))
    }

    /// Asks for the values that the template uses, and no others.
    pub fn render(&self, value: impl Fn(&str) -> String) -> String {
        let filled = self
            .parts
            .iter()
            .map(|(fixed, name)| fixed.clone() + &name.as_deref().map(&value).unwrap_or_default());
        filled.collect::<String>().trim().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_filled_once_and_braces_are_kept() {
        let template = Template::parse("{{\"a\": {x}}}", &["x"]).unwrap();
        assert_eq!(template.render(|_| "{x} {{".into()), "{\"a\": {x} {{}");
    }

    #[test]
    fn a_stray_brace_is_named_with_its_line() {
        assert!(Template::parse("a\n{\"b\": 1}", &["x"]).unwrap_err().starts_with("line 2"));
    }
}
