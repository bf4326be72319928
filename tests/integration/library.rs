//! The library, with no server.

use diffmem::{
    Config, Error, FactFilter, Memory, NewFact, NewSession, NewUser, Question, SessionId, SessionState,
    UserId,
};

use crate::support::*;

#[tokio::test]
async fn the_clock_decides_dates_and_what_is_recent() {
    let model = Model::start().await;
    let folder = tempfile::tempdir().unwrap();
    let settings = model
        .settings()
        .into_iter()
        .chain([("DATA_DIR", folder.path().to_str().unwrap()), ("RECALL_EMBEDDER", "none")]);
    let config = Config::from_vars(settings).unwrap().with_clock(|| "2031-04-10T08:00:00Z".parse().unwrap());
    let memory = Memory::open(&config).await.unwrap();
    let user = UserId::new("u").unwrap();
    assert!(matches!(memory.retrieve(&user, Question::new("hi")).await, Err(Error::UnknownUser(_))));

    model.writes(&[]);
    assert_eq!(
        memory.onboard(&user, NewUser::new("Draws maps.")).await.unwrap().session_id.as_str(),
        "onboard-20310410-080000"
    );
    for day in 1..=31 {
        let mut session = NewSession::new(SessionId::new(format!("s{day}")).unwrap(), "Hello");
        session.date = chrono::NaiveDate::from_ymd_opt(2031, 3, day);
        assert_eq!(
            memory.process_and_commit(&user, session).await.unwrap().wait().await.unwrap().state,
            SessionState::Distilled
        );
    }
    memory.add_facts(&user, vec![NewFact::new("Sings")], None).await.unwrap();
    assert_eq!(
        memory.facts(&user, FactFilter::default()).await.unwrap()[0].timestamp.unwrap().to_string(),
        "2031-04-10"
    );

    let march = &memory.context(&user, Question::new("hi")).await.unwrap().recent_timeline[1].content;
    assert!(march.ends_with("/END 2031-03-31\n... [truncated]") && march.len() < 1020, "{march}");
}
