//! What a sentence claims, and how two claims bear on each other, by rule.
//!
//! The rules know English. Text in another language is still matched by its words, and can be a duplicate.

mod certainty;
mod claim;
mod compare;
mod difference;
mod lexicon;
mod meaning;
mod parse;
mod time;
mod tokens;

pub use self::certainty::{plainly_ends, plainly_repeats};
pub use self::claim::{Claim, Speaker, USER};
pub use self::compare::{Relation, relate, supports};
pub use self::parse::claims;
pub use self::time::{PASSED, staleness};

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(sentence: &str) -> Claim {
        claims(sentence, Speaker { is_model: false, about: USER }).remove(0)
    }

    #[track_caller]
    fn check_relation(earlier: &str, later: &str, expected: Relation) {
        assert_eq!(relate(&claim(earlier), &claim(later)), expected);
    }

    #[track_caller]
    fn check_stale(sentence: &str, said: &str, expected: bool) {
        let today = "2025-06-01".parse().unwrap();
        assert_eq!(staleness(&claim(sentence), said.parse().ok(), today).is_some(), expected);
    }

    #[test]
    fn a_later_claim_is_set_against_an_earlier() {
        check_relation("I live in Leeds", "User lives in Leeds", Relation::Same);
        check_relation("I eat meat", "I do not eat meat", Relation::Conflict);
        check_relation("My favourite colour is red", "My favourite colour is green", Relation::NewPreference);
        check_relation("I live in Leeds", "I play the oboe", Relation::Unrelated);
        check_relation("I live in Leeds", "Do I live in York?", Relation::Unrelated);
    }

    #[test]
    fn only_plain_words_end_or_repeat_a_claim() {
        assert!(plainly_ends(&claim("I work at Brill"), &claim("I no longer work at Brill")));
        assert!(!plainly_ends(&claim("I work at Brill"), &claim("I work at Kestrel")));
        assert!(plainly_repeats(&claim("I own a boat"), &claim("I own a boat.")));
        assert!(!plainly_repeats(&claim("I own a boat"), &claim("I own two boats")));
    }

    #[test]
    fn a_claim_supports_no_more_than_it_says() {
        assert!(supports(&claim("I own a red boat"), &claim("I own a boat")));
        assert!(!supports(&claim("I own a boat"), &claim("I own a red boat")));
    }

    #[test]
    fn a_plan_goes_stale_and_the_past_does_not() {
        check_stale("I am flying to Oslo on 3 March 2025", "2025-02-01", true);
        check_stale("I am flying to Oslo on 3 August 2025", "2025-02-01", false);
        check_stale("I flew to Oslo on 3 March 2020", "2020-04-01", false);
        check_stale("I swim on Mondays", "2025-02-01", false);
    }
}
