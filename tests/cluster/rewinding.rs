//! A remote that goes back in time, and is written to before any node that knows better has seen it.

use crate::site::Site;
use crate::support::{User, assert_holds, assert_lacks, json};

async fn tell(user: &User<'_>, fact: &str, words: &str) {
    user.post("facts", json!({"content": fact})).await;
    user.post("turns", json!({"thread_id": "t", "messages": [{"role": "user", "content": words}]})).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn what_the_remote_lost_and_what_was_written_on_top_are_both_kept() {
    let site = Site::start().await;
    let settings = [("PREFERENCE_NORMALIZER_MODE", "deterministic")];
    let mut knowing = site.node("a", &settings);
    let (mut rewinds, ids) = (Vec::new(), ["mid-thread", "before-thread", "gone", "erased"]);
    for id in ids {
        let user = knowing.known_user(id).await;
        if id == "mid-thread" {
            tell(&user, "Reads", "Hello.").await;
        }
        rewinds.push((format!("refs/heads/user/{id}"), user.head()));
        tell(&user, "Rows", "My kayak is orange.").await;
    }
    knowing.kill();
    for (branch, commit) in &rewinds {
        site.remote.git(&["update-ref", branch, commit]);
    }
    site.remote.git(&["update-ref", "-d", "refs/heads/user/gone"]);

    let unaware = site.node("b", &settings);
    for id in ids {
        tell(&unaware.user(id), "Sings", "I play the oboe.").await;
    }
    unaware.user("erased").post("forget", json!({"text": "bees"})).await;
    knowing.restart(&[]);
    for node in [&knowing, &unaware] {
        for id in &ids[..3] {
            let user = node.user(id);
            let facts = user.facts("").await.join("\n");
            for fact in ["Keeps bees", "Rows", "Sings"] {
                assert_holds(&facts, fact);
            }
            assert_holds(&user.recall("kayak").await, "orange");
            assert_holds(&user.recall("oboe").await, "I play the oboe");
        }
        assert_lacks(&node.user("erased").facts("status=all").await.join("\n"), "bees");
    }
    assert_eq!(site.remote.git(&["fsck", "--strict", "--no-dangling"]), "");
}
