# Arguments are passed to the HTTP routes under these names.
- name: recall
  title: Recall
  description: >-
    Searches the user's long-term memory and gives dated, attributed text: current facts first, then the conversations
    that they came from. What no longer holds is marked. Ask in plain words: it searches by meaning, by names and
    by times such as "last week". `facts` has the ids for explain, retract and remember's `replaces`.
  annotations: {readOnlyHint: true, openWorldHint: false}
  inputSchema:
    type: object
    required: [query]
    properties:
      query: {type: string, description: A question or keywords.}
      max_tokens: {type: integer, minimum: 1, description: The most to return. The default is 2000.}
      as_of: {type: string, description: "A date such as 2025-03-01, to recall what was known then."}
      since: {type: string, description: Only what was said on this date or later.}
      until: {type: string, description: Only what was said on this date or earlier.}
      at: {type: string, description: "A commit, to recall from the memory as it was then."}
      filters: {type: object, description: 'Only what was stored with such metadata, as in {"agent_id": "shop"}.'}
      shared: {type: array, items: {type: string}, description: "Other memories to read too, such as a team's."}
      mode:
        type: string
        enum: [fast, keywords, agent]
        description: "`keywords` matches words alone. `agent` lets the server's model dig further, which takes seconds."

- name: remember
  title: Remember
  description: >-
    Stores a lasting fact, as one short sentence that stands by itself, with dates written out. Give `content` for
    one fact or `facts` for several. If a fact has changed, recall the old one and give its id as `replaces`. Store what
    the user said, not your guesses and not what you recalled. The reply's `may_replace` lists like facts: if one is no
    longer true, call this again with the same content and its id as `replaces`.
  annotations: {readOnlyHint: false, destructiveHint: false, idempotentHint: true, openWorldHint: false}
  inputSchema:
    type: object
    properties:
      content: &content {type: string, description: "The fact, such as `Is allergic to walnuts`."}
      entity: &entity {type: string, description: "The name of the person or thing that it is about. Leave it out for the user."}
      type: &type {type: string, description: "For a new entity that is not a person, its kind: by default `contexts` or `events`."}
      section: &section {type: string, description: "A heading, such as `Health`. Under `Open Items` it is a task."}
      replaces: &replaces {type: string, description: The id of the fact that this takes the place of.}
      reason: &reason
        type: string
        enum: [changed, ended, wrong, withdrawn, reworded]
        description: "With `replaces`, why the old fact goes. The default is `changed`; `wrong` if it was never true."
      quote: &quote {type: string, description: "The user's own words that it rests on, exactly."}
      session_id: &session {type: string, description: "The recorded session that holds the quote, which is otherwise unchecked."}
      date: &date {type: string, description: "When it was said, if not today."}
      source: &source {type: string, enum: [user, assistant], description: "`assistant` if it is your own conclusion."}
      confidence: &confidence {type: number, minimum: 0, maximum: 1, description: How sure it is.}
      expires_at: &expiry {type: string, description: "For a fact that holds only for a while, the date or time from which it no longer does."}
      metadata: &metadata {type: object, description: "Flat labels for recall's filters."}
      facts:
        type: array
        description: Several facts, stored together or not at all.
        items:
          type: object
          required: [content]
          properties:
            content: *content
            entity: *entity
            type: *type
            section: *section
            replaces: *replaces
            reason: *reason
            quote: *quote
            session_id: *session
            date: *date
            source: *source
            confidence: *confidence
            expires_at: *expiry
            metadata: *metadata
      completes: {type: string, description: A pending session of which these are all the lasting facts.}

- name: retract
  title: Retract a fact
  description: >-
    Takes back a fact that is over, wrong or no longer wanted. History keeps it, and undo can bring it back. If it has
    a new value, use remember with `replaces`.
  annotations: {readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false}
  inputSchema:
    type: object
    required: [id]
    properties:
      id: &id {type: string, description: "The fact's id, from recall."}
      reason:
        type: string
        enum: [changed, ended, wrong, withdrawn, reworded]
        description: >-
          `ended` if it was true and is over, or `wrong` if it never was. The default is `withdrawn`: the user wants it
          forgotten, so neither it nor the words behind it are recalled again.

- name: record_session
  title: Record a conversation
  description: >-
    Archives a conversation word for word, so that recall finds it. Sending the same `session_id` again adds only the
    new turns. If the reply's `state` is `pending`, the server has no model to draw facts from it: then call remember
    with those facts, a `quote` for each, and `completes` set to this session's id.
  annotations: {readOnlyHint: false, destructiveHint: false, idempotentHint: true, openWorldHint: false}
  inputSchema:
    type: object
    required: [session_id]
    properties:
      session_id: {type: string, description: "A name of your choosing for this conversation, such as `2025-03-01-trip`."}
      messages:
        type: array
        description: The turns, in order. Messages of OpenAI, Anthropic, Gemini, the AI SDK and LangChain are read as they are.
        items:
          type: object
          properties:
            role: {type: string, description: "`user` or `assistant`."}
            name: {type: string, description: "The speaker, if several people talk."}
            content: {anyOf: [{type: string}, {type: array, items: {type: object}}]}
      memory_input: {type: string, description: "In place of `messages`: notes, mail or `Speaker: words` lines."}
      session_date: {type: string, description: "When it took place, if not today."}
      user_name: {type: string, description: Which of the named speakers is the user.}
      metadata: *metadata

- name: explore
  title: Explore files and history
  description: >-
    Runs a read-only command line over the user's Markdown files and their git history, for what recall does not find.
    It has ls, cat, grep, find, head, tail, sed, awk, sort, uniq, cut, wc, pipes, and git log, show, diff and blame.
    Start with `cat index.md` or `git log --oneline`. Transcripts are in `sessions/`.
  annotations: {readOnlyHint: true, openWorldHint: false}
  inputSchema:
    type: object
    required: [command]
    properties:
      command: {type: string, description: "Such as `grep -ril kayak .`"}
      at: {type: string, description: A commit to be HEAD.}

- name: explain
  title: Explain a fact
  description: >-
    Shows why the memory holds a fact: who said it and when, the quote among the lines around it, and the facts that
    came before and after it.
  annotations: {readOnlyHint: true, openWorldHint: false}
  inputSchema:
    type: object
    required: [id]
    properties:
      id: *id

- name: reflect
  title: Check the memory
  description: >-
    Finds facts that contradict each other, are stale, repeated or invented, and retires or marks them in one commit,
    which undo can take back. Use `dry_run` to see the findings first. `waiting` lists repairs that need the user's
    word: ask them, and call this again with `accept` or `reject`.
  annotations: {readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: false}
  inputSchema:
    type: object
    properties:
      dry_run: {type: boolean, description: Changes nothing.}
      since: {type: string, description: A commit or a date. Older facts are checked only for their age.}
      now: {type: string, description: "The date against which facts age, if not today."}
      accept: {type: array, items: {type: string}, description: The ids of findings to repair as they were shown.}
      reject: {type: array, items: {type: string}, description: The ids of findings that are mistaken.}

- name: undo
  title: Undo a change
  description: >-
    Takes back one session or one commit: what it added goes, what it replaced returns, and everything later stays.
    Give one of the two. Each write's reply has its `commit`.
  annotations: {readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false}
  inputSchema:
    type: object
    properties:
      session_id: {type: string, description: A recorded session.}
      commit: {type: string, description: "A commit's id, or its first seven characters."}
      dry_run: {type: boolean, description: "Changes nothing, and shows what would change."}
