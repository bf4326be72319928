//! Planning a sample session, of which nothing is stored, to see whether a model can do the Writer's work.

use std::sync::Arc;

use super::{Writer, parts};
use crate::base::error::{Error, Result};
use crate::base::ids::{SessionId, UserId};
use crate::document::conversation::Conversation;
use crate::document::session::{Record, Session};
use crate::model::Metered;
use crate::state::{IndexedSession, View};

const NEWS: &str = "User: I have taken up the cello.\nAssistant: Enjoy it!\n";
const FILLER: &str = "User: Could you put that more simply, please?\n\
    Assistant: Of course. Here is the same thought again, in plainer and shorter words.\n";

#[derive(Clone, Copy)]
pub enum Sample {
    Short,
    /// About as long as the longest part that the model will be sent.
    Long,
}

impl Writer {
    pub async fn rehearse(&self, model: &Metered, sample: Sample) -> Result<()> {
        let fillers = match sample {
            Sample::Short => 0,
            Sample::Long => parts::most_bytes(model.context_tokens()) * 9 / 10 / FILLER.len(),
        };
        let view = Arc::new(View::empty(UserId::new("sample")?, self.catalog.ontology.clone()));
        let record = Record::new(SessionId::new("sample")?, self.catalog.today(&view));
        let session = Session::open(record, String::new())
            .extended(&Conversation::Text(NEWS.to_owned() + &FILLER.repeat(fillers)))
            .ok_or_else(|| Error::Internal("the sample is empty".into()))?;
        self.plan(Some(model), &view, &Arc::new(IndexedSession::new(session))).await.map(drop)
    }
}
