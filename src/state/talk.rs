//! A view's conversations, ready for ranking, with what each passage is worth whatever is asked.
//!
//! A passage's worth depends on the words of all the others. So that a new turn does not have it worked out again for
//! the whole memory, the older sessions are weighed among themselves, and only the newest against them too.

use std::sync::{Arc, Mutex, OnceLock};

use super::indexed_session::{IndexedSession, Passage, SessionIndex};
use super::view::View;
use crate::base::threads::lock;
use crate::document::turn::Role;
use crate::search::{Corpus, Distinctiveness, Vocabulary};

// What makes any passage worth recalling. `docs/retrieval.md` says how the weights were chosen.
const NOT_A_PERSON: f32 = -3.0;
const NEW_WORDS: f32 = 0.4;
const RARITY: f32 = 0.35;
const SPECIFIC: f32 = 0.6;
const ABOUT_SELF: f32 = 0.3;
const ABOUT_LISTENER: f32 = -0.6;
const ENDS_ASKING: f32 = -1.1;
const ANSWERS: f32 = 0.4;
const LATE_IN_SESSION: f32 = -0.5;
const COST: f32 = -1.6;

/// Up to this many sessions are all weighed together.
const FEW_SESSIONS: usize = 64;
/// Of more, between one and two times this many are the newest.
const NEWEST: usize = 8;
/// One for each filter that is in use.
const OLDER_KEPT: usize = 4;

#[derive(Clone)]
pub struct Talk {
    pub session: Arc<IndexedSession>,
    pub index: SessionIndex,
    /// For each passage.
    pub standings: Arc<[Standing]>,
}

/// All that ranking reads of most passages, kept close together.
#[derive(Clone, Copy)]
pub struct Standing {
    /// On the scale of its score.
    pub worth: f32,
    /// 1 if the passage before it asks something.
    pub answers: f32,
}

/// The older sessions as they were last weighed. The views of one user share it.
#[derive(Clone, Default)]
pub struct OlderTalk(Arc<Mutex<Vec<Arc<Weighed>>>>);

#[derive(Default)]
struct Weighed {
    sessions: Vec<Arc<IndexedSession>>,
    standings: Vec<Arc<[Standing]>>,
    vocabulary: Vocabulary,
}

impl View {
    /// The sessions in the order in which they were said, without those that were undone and the words that were withdrawn.
    pub fn recallable_sessions(&self) -> &[Arc<IndexedSession>] {
        self.talk.sessions.get_or_init(|| {
            let kept = self.sessions_by_date().into_iter().filter(|it| it.record.withdrawn.is_none());
            kept.map(|session| self.withdrawals().session(session)).collect()
        })
    }

    /// The same, ready for ranking.
    pub fn talk(&self) -> &[Talk] {
        self.talk.ranked.get_or_init(|| {
            let sessions = self.recallable_sessions();
            let count =
                if sessions.len() > FEW_SESSIONS { (sessions.len() / NEWEST - 1) * NEWEST } else { 0 };
            let older = self.older_talk.weighed(&sessions[..count]);
            let newest = Weighed::of(&sessions[count..], &older.vocabulary);
            let talk = |(session, standings): (&Arc<IndexedSession>, &Arc<[Standing]>)| Talk {
                session: session.clone(),
                index: session.index(),
                standings: standings.clone(),
            };
            sessions.iter().zip(older.standings.iter().chain(&newest.standings)).map(talk).collect()
        })
    }
}

/// Made on first use, and shared between views until a session or what is withdrawn changes.
#[derive(Default)]
pub struct LazyTalk {
    sessions: OnceLock<Vec<Arc<IndexedSession>>>,
    ranked: OnceLock<Vec<Talk>>,
}

impl OlderTalk {
    fn weighed(&self, sessions: &[Arc<IndexedSession>]) -> Arc<Weighed> {
        if sessions.is_empty() {
            return Arc::default();
        }
        let is_of_these =
            |it: &Arc<Weighed>| it.sessions.iter().map(Arc::as_ptr).eq(sessions.iter().map(Arc::as_ptr));
        let mut kept = lock(&self.0);
        let weighed = match kept.iter().position(is_of_these) {
            Some(at) => kept.remove(at),
            None => Arc::new(Weighed::of(sessions, &Vocabulary::default())),
        };
        kept.insert(0, weighed.clone());
        kept.truncate(OLDER_KEPT);
        weighed
    }
}

impl Weighed {
    fn of(sessions: &[Arc<IndexedSession>], earlier: &Vocabulary) -> Self {
        let indexes: Vec<SessionIndex> = sessions.iter().map(|session| session.index()).collect();
        let corpus = Corpus::of(indexes.iter().map(SessionIndex::part));
        let vocabulary = corpus.vocabulary();
        let distinctiveness = corpus.distinctiveness(&vocabulary, earlier);
        let standings = sessions.iter().enumerate().map(|(part, session)| {
            let own = distinctiveness[corpus.passages(part)].iter().enumerate();
            own.map(|(at, distinctiveness)| standing(session.passages(), at, distinctiveness)).collect()
        });
        Self { sessions: sessions.to_vec(), standings: standings.collect(), vocabulary }
    }
}

fn standing(passages: &[Passage], at: usize, distinctiveness: &Distinctiveness) -> Standing {
    let Passage { role, turn, cost, features, .. } = &passages[at];
    let answers = at.checked_sub(1).map_or(0.0, |before| passages[before].features.asks);
    let worth = NOT_A_PERSON * f32::from(*role != Role::User)
        + NEW_WORDS * distinctiveness.new_words.ln_1p()
        + RARITY * distinctiveness.rarity
        + SPECIFIC * features.specific
        + ABOUT_SELF * features.about_self
        + ABOUT_LISTENER * features.about_listener
        + ENDS_ASKING * features.ends_asking
        + ANSWERS * answers
        + LATE_IN_SESSION * (*turn.min(&40) as f32).ln_1p()
        + COST * (*cost as f32 + 20.0).ln();
    Standing { worth, answers }
}
