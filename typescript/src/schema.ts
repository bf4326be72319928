// Generated from the server's OpenAPI document by `npm run generate`. Do not edit.

export interface paths {
    "/": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Says what this server is */
        get: operations["root"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/health": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Answers whenever the server runs, whatever the model is doing */
        get: operations["health"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        /** Creates the user with an empty profile, unless they have one */
        put: operations["create_user"];
        post?: never;
        /** Erases the user from all storage. It cannot be undone */
        delete: operations["delete_user"];
        options?: never;
        head?: never;
        /** Sets the user's time zone or language */
        patch: operations["update_settings"];
        trace?: never;
    };
    "/memory/{user_id}/commit-session": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Commits staged sessions, up to this one */
        post: operations["commit_session"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/consolidate": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Merges duplicates, slims large files and adds links */
        post: operations["consolidate"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/context": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Gives the profile, the recent timeline and what the conversation needs */
        post: operations["context"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/diff": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Compares two commits, as a patch and as facts */
        get: operations["diff"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/drift": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Compares two snapshots, and says which entries have drifted */
        post: operations["drift"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/entity-version": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Names the last commit that changed the profile */
        get: operations["entity_version"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/export": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Gives the user's whole history as a git bundle */
        get: operations["export"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/export/markdown": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Gives the user's files as they are now, as a zip archive with no history */
        get: operations["export_markdown"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/facts": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Lists facts with their evidence */
        get: operations["list_facts"];
        put?: never;
        /** Stores facts as they are, with no model. Creates the user if need be */
        post: operations["add_facts"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/facts/{fact_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Gives a fact with its quote in the transcript, and the facts before and after it */
        get: operations["explain_fact"];
        put?: never;
        post?: never;
        /** Retracts a fact. History keeps it */
        delete: operations["retract_fact"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/files": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Lists the files */
        get: operations["list_files"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/files/{path}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Gives a file as it is stored, with an `ETag` */
        get: operations["get_file"];
        /** Stores a Markdown file as an edit by hand */
        put: operations["put_file"];
        post?: never;
        /** Removes a Markdown file, or with `recursive` a folder of them. History keeps it */
        delete: operations["delete_file"];
        options?: never;
        head?: never;
        /** Renames a Markdown file or a folder of them. Facts keep their evidence */
        patch: operations["rename_file"];
        trace?: never;
    };
    "/memory/{user_id}/forget": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Erases a text, a fact, a session or a thread from all history. It cannot be undone */
        post: operations["forget"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/graph": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Lists the entities, each with those that it links to */
        get: operations["graph"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/history": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Lists commits, newest first */
        get: operations["history"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/import": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Creates the user from a git bundle */
        post: operations["import"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/jobs/{job_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Shows one of the user's jobs */
        get: operations["get_job"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/onboard": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Creates a user from a description */
        post: operations["onboard"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/onboard-status": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Says whether the user has a profile */
        get: operations["onboard_status"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/outline/{path}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Gives a Markdown file as headings and lines, each line with its fact's id */
        get: operations["outline"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/preferences": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Gives the latest value of the user's favourites */
        get: operations["preferences"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/process-and-commit": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Archives a conversation, distils it and commits the result */
        post: operations["process_and_commit"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/process-commit-and-consolidate": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Distils and commits a conversation, and then consolidates */
        post: operations["process_commit_and_consolidate"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/process-session": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Archives a conversation, distils it and stages the result */
        post: operations["process_session"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/recent-timeline": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Gives the newest timeline entries of each recent month */
        get: operations["recent_timeline"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/reflect": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Checks the live memory, and repairs it in one commit */
        post: operations["reflect"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/repair": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Stores a repaired copy of the later snapshot */
        post: operations["repair"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/reprocess": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Distils every pending session, oldest first */
        post: operations["reprocess"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/retrieve": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Recalls what a question needs, as text for a prompt */
        post: operations["retrieve"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/run-command": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Runs a read-only command over the user's files and history */
        post: operations["run_command"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/search": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Finds words in all facts and transcripts, also in what is no longer recalled */
        get: operations["search"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/sessions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Lists sessions, oldest first */
        get: operations["list_sessions"];
        put?: never;
        /** Archives many conversations in one commit, all or none, and leaves them pending */
        post: operations["archive_sessions"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/sessions/{session_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Shows one session with its transcript */
        get: operations["get_session"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/sessions/{session_id}/retry": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Distils one pending session */
        post: operations["retry"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/snapshots": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Lists the stored snapshots */
        get: operations["list_snapshots"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/snapshots/{snapshot_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Gives a stored snapshot, or the facts of a commit as one */
        get: operations["get_snapshot"];
        /** Stores a snapshot, and creates the user if need be */
        put: operations["put_snapshot"];
        post?: never;
        /** Deletes a stored snapshot. History keeps it */
        delete: operations["delete_snapshot"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/staged": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** Drops the staged edits. Their transcripts stay, pending */
        delete: operations["discard_staged"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/status": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Counts what the memory holds */
        get: operations["status"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/tasks": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Lists the Open Items of all files */
        get: operations["list_tasks"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/tasks/{task_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        /** Changes a task's status, owner or date */
        patch: operations["update_task"];
        trace?: never;
    };
    "/memory/{user_id}/threads/{thread_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Gives what the user and the assistant have said in a thread, without what was withdrawn */
        get: operations["get_thread"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/turns": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Adds messages to a thread. They can be recalled at once */
        post: operations["add_turns"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/undo": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Takes back one session or commit, and keeps everything later */
        post: operations["undo"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/usage": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Lists the user's own model calls and tokens by day and step, newest day first */
        get: operations["own_usage"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/user-entity": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Gives the whole profile */
        get: operations["user_entity"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/validate": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Says what is wrong with the memory, if anything */
        get: operations["validate"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/memory/{user_id}/webhook/post-commit": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Commits the user's hand edits and pushes them. The server backs up its own commits without it */
        post: operations["post_commit"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/metrics": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Gives metrics in Prometheus's text format */
        get: operations["metrics"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/ready": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Fails while the store cannot be written, or the server is stopping */
        get: operations["ready"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/server/backup": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Says how far each user is backed up, and what went wrong last */
        get: operations["report"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/server/doctor": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Reads every user's memory, tries the models on samples and backs up, and says how each went */
        post: operations["doctor"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/server/jobs": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Lists the jobs of the last seven days, newest first, without their results */
        get: operations["jobs"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/server/repack": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Packs the store's loose objects now, as it does by itself when there are many */
        post: operations["repack"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/server/reprocess": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Queues a job for each user that distils their pending sessions, also those that were given up */
        post: operations["reprocess_all"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/server/sync": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Commits hand edits, takes in the remote's commits and pushes ours, for all users */
        post: operations["sync"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/server/tokens": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Lists tokens, without their secrets */
        get: operations["tokens"];
        put?: never;
        /** Issues a key for one user */
        post: operations["issue_token"];
        /** Revokes a token, or all of a user's. The choice is in the query or the body */
        delete: operations["revoke_tokens"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/server/tokens/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /** Revokes a token */
        delete: operations["revoke_token"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/server/usage": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Lists model calls and tokens by day, user and step, newest day first */
        get: operations["usage"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/server/users": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Lists the users. It gives all of them unless `limit` is set */
        get: operations["users"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/whoami": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Says whose key the request has, and what it may do */
        get: operations["whoami"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
}
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        AddRequest: components["schemas"]["FactRequest"] | components["schemas"]["FactsRequest"];
        Afterwards: {
            /** @description As `tools` for `consolidate`. */
            consolidate_tools?: string[] | null;
            soft_cap_tokens?: number | null;
            window?: number | null;
        };
        /**
         * @example {
         *       "sessions": [
         *         {
         *           "session_id": "chat-1",
         *           "memory_input": "User: My kayak is orange."
         *         }
         *       ]
         *     }
         */
        ArchiveRequest: {
            /** @description Up to 1,000. */
            sessions: components["schemas"]["SessionToArchive"][];
        };
        /** @description What became of one session. */
        ArchivedSession: {
            /** @description Whether any of its words were new. */
            is_new: boolean;
            /** @description The id under which it is stored. */
            session_id: components["schemas"]["SessionId"];
            /** @description How far it has come. */
            state: components["schemas"]["SessionState"];
        };
        /**
         * @description What became of the backup's copy.
         * @enum {string}
         */
        BackupErasure: "none" | "untouched" | "replaced" | "deleted" | "pending";
        /** @description It names no user. */
        BackupHealth: {
            /** @description Users whose branch has diverged or is refused. */
            failing_users: number;
            /** @description Why the last round failed, if it did. */
            last_error?: string | null;
            /** @description When a round last ended with everything backed up, since the server started. */
            last_success?: string | null;
            /** @description `starting`, `ok` or `failing`. */
            state: string;
        };
        /** @description One piece of recalled text. */
        Block: {
            /** @description The text, with any mark that it is outdated or not a person's word. */
            content: string;
            /**
             * Format: date
             * @description When it was said, if that is known.
             */
            date?: string | null;
            fact_id?: components["schemas"]["FactId"] | null;
            memory?: components["schemas"]["UserId"] | null;
            /** @description Why the agent chose it. */
            reason?: string | null;
            /**
             * Format: double
             * @description How well it matches the question, from 0 to 1. It is 0 for what is shown whatever is asked.
             */
            score?: number;
            session_id?: components["schemas"]["SessionId"] | null;
            /** @description The file that it comes from, or the command that printed it. */
            source: string;
            /** @description What it is. */
            type: components["schemas"]["BlockKind"];
        };
        /**
         * @description The kinds of recalled text: facts first, then what the agent chose, then summaries and talk.
         * @enum {string}
         */
        BlockKind: "fact" | "superseded" | "file" | "file_section" | "git_diff" | "git_show" | "git_log" | "timeline" | "transcript";
        /** Format: binary */
        Bundle: string;
        /** @description An entry before and after. */
        Changed: {
            /** @description As it is. */
            new: components["schemas"]["Entry"];
            /** @description As it was. */
            old: components["schemas"]["Entry"];
        };
        /** @description How many facts a write touched. */
        Changes: {
            /** @description New facts. */
            added: number;
            /** @description Facts that were taken back. */
            removed: number;
            /** @description Facts that another took the place of. */
            replaced: number;
            /** @description Edits whose target was not found. Their new text was appended. */
            unplaced: number;
            /** @description Proposals that were kept out because their quote is not in the transcript. */
            unsupported: number;
            /** @description Facts that were withdrawn, and are no longer recalled in any form. */
            withdrawn?: number;
        };
        Check: {
            /** @description What to do about a failure. */
            cure?: string | null;
            detail: string;
            /** @description `store`, `model`, `embedder` or `backup`; and where they apply, `context`, `tools` and `embeddings`. */
            name: string;
            state: components["schemas"]["CheckState"];
        };
        /** @enum {string} */
        CheckState: "ok" | "off" | "failed";
        /** @description A search result. */
        Citation: {
            /** @description What it says. */
            snippet: string;
            /** @description The search source. */
            source: string;
            /** @description Its title. */
            title?: string | null;
            /** @description Its address. */
            url?: string | null;
        };
        CombinedRequest: components["schemas"]["SessionRequest"] & components["schemas"]["Afterwards"];
        /** @description What a command line printed. */
        CommandOutput: {
            /**
             * Format: int64
             * @description How long it ran.
             */
            elapsed_ms: number;
            /**
             * Format: int32
             * @description As a shell would give it. A refusal is 1.
             */
            exit_code: number;
            /** @description Its output, cut at 150 lines or 30,000 bytes; its errors, if it failed; and `[exit:N | Mms]`. */
            output: string;
        };
        /**
         * @example {
         *       "command": "git log --oneline | head -5"
         *     }
         */
        CommandRequest: {
            /** @description A commit of this user's history, to be `HEAD`. */
            at?: string | null;
            /** @description A command line of `awk cat cut find git grep head ls sed sort tail uniq wc`. */
            command: string;
        };
        /** @description One commit of a user's history. */
        CommitRecord: {
            /** @description Its id. */
            commit: string;
            /** @description When it was stored, in RFC 3339. */
            committed_at: string;
            /**
             * Format: date
             * @description When it was said: for a session, the session's date.
             */
            date: string;
            /** @description The files that it changed, without those under `.diffmem`. */
            files: string[];
            /** @description Its subject. */
            message: string;
            /** @description Such as `session`, `transcript`, `facts`, `edit`, `consolidate`, `reflect` or `undo`; `git` if it is not ours. */
            operation: string;
            /** @description The commit before it. */
            parent?: string | null;
            session_id?: components["schemas"]["SessionId"] | null;
            /** @description Whether a later undo took it back. */
            undone: boolean;
        };
        CommitRequest: {
            /** @description Gets the job as a POST when it ends. */
            callback_url?: string | null;
            /** @description Staged sessions are committed up to and including this one. */
            session_id: components["schemas"]["SessionId"];
        };
        /**
         * @example {
         *       "dry_run": true
         *     }
         */
        ConsolidateRequest: {
            /** @description Gets the job as a POST when it ends. */
            callback_url?: string | null;
            /** @description Changes nothing, and gives the diff. */
            dry_run?: boolean | null;
            /** @description A file over this size is slimmed. The default is 32000. */
            soft_cap_tokens?: number | null;
            /** @description Of `reabsorb`, `dedupe`, `redistribute` and `link`, which run in that order. The default is the last three. */
            tools?: string[] | null;
            /** @description How many recent commits the model looks for links in. The default is 3. */
            window?: number | null;
        };
        /** @description What a consolidation did, or would do. */
        ConsolidationReport: {
            /** @description The ids of its commits, oldest first. */
            commits: string[];
            /** @description For a dry run, the changes to the Markdown as a unified diff. */
            diff?: string | null;
            /** @description By tool. */
            results: {
                [key: string]: components["schemas"]["ToolReport"];
            };
            /** @description `ok`, or `partial` if the model left a question unanswered. Another run asks it again. */
            status: string;
            /** @description When it ended, in local time. */
            timestamp: string;
            /** @description In the order in which they ran. */
            tools_run: components["schemas"]["Tool"][];
            /** @description What it asked of the model. */
            usage: components["schemas"]["Usage"];
            /** @description Whose memory it was. */
            user_id: components["schemas"]["UserId"];
        };
        Contents: (components["schemas"]["UserSettings"] & {
            has_master_index: boolean;
            has_timeline: boolean;
            memory_files_count: number;
            pending_sessions: number;
            /** @description How many texts wait for the embedder. */
            unindexed: number;
            user_path: string;
        }) | {
            error: string;
        };
        /** @description Everything that a prompt may need. */
        Context: {
            /** @description What was recalled for the conversation, by file. */
            agent_context: components["schemas"]["Excerpt"][];
            /** @description The `[ALWAYS_LOAD]` sections of the entities that came up. */
            always_load_blocks: components["schemas"]["Excerpt"][];
            /** @description The last 30 days, newest month first. It is outside the budget. */
            recent_timeline: components["schemas"]["Excerpt"][];
            /** @description The profile. It is outside the budget, but no longer than that or 2,000 tokens, whichever is more. */
            user_entity: components["schemas"]["Excerpt"];
            /** @description Says if the profile was cut, or if meaning could not be used. */
            warnings: string[];
        };
        /**
         * @example {
         *       "conversation": [
         *         {
         *           "role": "user",
         *           "content": "What colour is my kayak?"
         *         }
         *       ]
         *     }
         */
        ContextRequest: {
            /** @description Short for this key of `filters`. */
            agent_id?: string | null;
            /** @description Short for this key of `filters`. */
            app_id?: string | null;
            /**
             * Format: date
             * @description Recalls what was known on this day.
             */
            as_of?: string | null;
            /** @description A commit of this user's history. */
            at?: string | null;
            /** @description Gives only the profile and the recent timeline. */
            baseline_only?: boolean | null;
            /** @description The conversation so far. */
            conversation: components["schemas"]["Message"][];
            filters?: components["schemas"]["Labels"] | null;
            /** @description The budget for what is recalled. The default is 20000. */
            max_tokens?: number | null;
            /** @description How many turns the agent may explore for. The default is 6. */
            max_turns?: number | null;
            mode?: components["schemas"]["Mode"] | null;
            /** @description What "last week" counts from: a date or a time. The default is `as_of`, or else the present in the user's zone. */
            now?: string | null;
            /** @description Short for this key of `filters`. */
            run_id?: string | null;
            /**
             * Format: double
             * @description When to give up on the agent and answer with the fast result. The default is 30.
             */
            timeout_seconds?: number | null;
        };
        /** @description How a callback has fared. */
        Delivery: {
            /**
             * Format: int32
             * @description How often it has been sent.
             */
            attempts: number;
            /** @description Why the last attempt failed. */
            error?: string | null;
            /** @description `pending`, `delivered` or `failed`. */
            status: string;
        };
        Destination: {
            /** @description `none` or `github`. */
            backup_backend: string;
            /** @description Says if there was nowhere to back up to. */
            warning?: string | null;
        };
        Detail: string | components["schemas"]["Fault"][];
        /** @description A fact or a line that would go. */
        Doomed: {
            /** @description Its text. */
            content: string;
            id?: components["schemas"]["FactId"] | null;
            /** @description A line's number, from 1. */
            line?: number | null;
            /** @description Its file. */
            path: string;
        };
        /** @description What happened to one entry. */
        Drift: {
            /** @description What. */
            drift_type: components["schemas"]["DriftType"];
            new_entry?: components["schemas"]["Entry"] | null;
            old_entry?: components["schemas"]["Entry"] | null;
            /** @description Why it is taken to be that. */
            reason: string;
            /**
             * Format: double
             * @description Of the two entries, from 0 to 1.
             */
            similarity: number;
        };
        /**
         * @example {
         *       "old": "monday",
         *       "new": "current"
         *     }
         */
        DriftRequest: {
            /** @description The same. */
            new: unknown;
            /**
             * Format: date-time
             * @description The time against which entries age. The default is the present.
             */
            now?: string | null;
            /** @description A stored snapshot's id, a commit, `current`, or a whole snapshot. */
            old: unknown;
        };
        /**
         * @description What happened to a memory between two times.
         * @enum {string}
         */
        DriftType: "contradiction" | "staleness" | "redundancy" | "hallucination" | "preference_update" | "added" | "removed";
        EmbedderHealth: {
            /** @description How far the download has come, or why it failed. */
            detail?: string | null;
            model?: string | null;
            state: components["schemas"]["EmbedderState"];
        };
        /** @enum {string} */
        EmbedderState: "off" | "idle" | "downloading" | "ready" | "failed";
        EntityVersion: {
            commit_hash: string;
            /** @description In the server's local time. */
            committed_at: string;
            entity_path: string;
        };
        /** @description One thing that a snapshot remembers. */
        Entry: components["schemas"]["EntryFields"];
        /** @description An entry may hold other fields too. */
        EntryFields: {
            /** Format: double */
            confidence?: number | null;
            content: string;
            embedding?: number[] | null;
            id?: string | null;
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** @description `llm`, `model` and `assistant` mean a model. */
            source: string;
            tags?: string[] | null;
            timestamp?: string | null;
        };
        /** @description How far an erasure has come. */
        Erased: {
            /** @description Whether the backup's branch has followed. */
            backup: components["schemas"]["BackupErasure"];
            /** @description Why it has not, and what else had to go. */
            warnings: string[];
        };
        ErrorBody: {
            /** @description A stable name for the kind of error. */
            code: string;
            /** @description The cause in words. With status 422, a list of `{type, loc, msg, input}`, one per fault. */
            detail: components["schemas"]["Detail"];
        };
        /** @description The words that a fact rests on. They show that this was said, not that it implies the fact. */
        Evidence: {
            /** @description The first and last line that they span in the transcript. Without them, the words are unchecked. */
            lines?: number[] | null;
            /** @description All the quotes, joined by ellipses. */
            quote: string;
            /** @description Each quote by itself. */
            quotes: components["schemas"]["Quote"][];
            session_id?: components["schemas"]["SessionId"] | null;
            /** @description Who said the deciding ones. */
            speaker: string;
        };
        /** @description A fact as a reflection saw it. */
        ExaminedFact: {
            /**
             * Format: double
             * @description From 0 to 1.
             */
            confidence?: number | null;
            /** @description Its text. */
            content: string;
            /** @description Its id. */
            id: string;
            /** @description Its file. */
            path?: string | null;
            /** @description Who it comes from. */
            source: string;
            /**
             * Format: date
             * @description The day on which it was last said.
             */
            timestamp?: string | null;
        };
        /** @description Text from one file. */
        Excerpt: {
            /** @description The text. */
            content: string;
            /** @description For a timeline file, midnight of the day that its name gives. */
            date?: string | null;
            /** @description For an always-loaded section, its heading. */
            header?: string | null;
            /** @description Why it was recalled. */
            reason?: string | null;
            /** @description The file. */
            source: string;
            /** @description Its characters divided by four, and at least 1. */
            tokens: number;
            /** @description Part of the file was left out, to keep it within bounds. */
            truncated?: boolean;
            /** @description `user_entity`, `timeline`, `always_load`, or for what was recalled `file`, `file_section` or a `git_` kind. */
            type: string;
        };
        /** @description How the current facts of two commits differ. A fact that only moved to another file is in no list. */
        FactChanges: {
            /** @description Those that only the second has. */
            added: components["schemas"]["FactRecord"][];
            /** @description Those that were replaced or reworded. */
            changed: components["schemas"]["Reworded"][];
            /** @description Those that stay, and that Reflection has marked or cleared. They are as the second has them. */
            marked?: components["schemas"]["FactRecord"][];
            /** @description Those that only the first has. */
            removed: components["schemas"]["FactRecord"][];
        };
        /** @description Names a fact for as long as it exists, wherever it is moved. */
        FactId: string;
        /** @description A fact, with its evidence. */
        FactRecord: {
            /** @description For an unsupported fact, the words that the model cited and the transcript does not hold. */
            claimed_quote?: string | null;
            /**
             * Format: double
             * @description From 0 to 1.
             */
            confidence: number;
            /** @description How many times a person has said it again. */
            confirmations: number;
            /** @description Its text. */
            content: string;
            /** @description The name of its entity. */
            entity: string;
            evidence?: components["schemas"]["Evidence"] | null;
            /**
             * Format: date-time
             * @description From this moment on it is not recalled.
             */
            expires_at?: string | null;
            /** @description Its id. */
            id: components["schemas"]["FactId"];
            /** @description That of the sessions and requests that stated it. Where they differ in a key, it has a list of their values. */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** @description The words on the other occasions when it was said. */
            other_evidence?: components["schemas"]["Evidence"][];
            /** @description The file that holds it, or did. */
            path: string;
            reason?: components["schemas"]["Reason"] | null;
            replaced_by?: components["schemas"]["FactId"] | null;
            review?: components["schemas"]["Review"] | null;
            /** @description Who it comes from. */
            source: components["schemas"]["Source"];
            /** @description Where it stands. */
            status: components["schemas"]["FactStatus"];
            /**
             * Format: date
             * @description The day on which it was first said, if that is known.
             */
            timestamp?: string | null;
            /**
             * Format: date
             * @description The day on which it was replaced or retracted.
             */
            until?: string | null;
        };
        /**
         * @example {
         *       "content": "Is allergic to walnuts"
         *     }
         */
        FactRequest: {
            /** @description Short for this key of `metadata`. */
            agent_id?: string | null;
            /** @description Short for this key of `metadata`. */
            app_id?: string | null;
            completes?: components["schemas"]["SessionId"] | null;
            /**
             * Format: double
             * @description From 0 to 1.
             */
            confidence?: number | null;
            /** @description The fact. */
            content: string;
            /**
             * Format: date
             * @description When it was said. The default is its session's date, or today.
             */
            date?: string | null;
            /** @description The entity that it is about, which is created if need be. The default is the profile. */
            entity?: string | null;
            /**
             * Format: date-time
             * @description From this moment on it is no longer recalled. A date stands for its start in UTC.
             */
            expires_at?: string | null;
            metadata?: components["schemas"]["Labels"] | null;
            /** @description The words that it rests on, or a list of them. With a session, they must be in its transcript. */
            quote?: unknown;
            reason?: components["schemas"]["Reason"] | null;
            replaces?: components["schemas"]["FactId"] | null;
            /** @description Short for this key of `metadata`. */
            run_id?: string | null;
            /** @description The heading to put it under. */
            section?: string | null;
            session_id?: components["schemas"]["SessionId"] | null;
            source?: components["schemas"]["Source"] | null;
            /** @description The entity type of a new entity. The default is the ontology's first. */
            type?: string | null;
        };
        /**
         * @description Where a fact stands.
         * @enum {string}
         */
        FactStatus: "current" | "superseded" | "unsupported" | "retracted";
        FactsRequest: {
            completes?: components["schemas"]["SessionId"] | null;
            /** @description Stored in one commit, or not at all. */
            facts: components["schemas"]["FactRequest"][];
        };
        /** @description One thing that is wrong with a request. */
        Fault: {
            input: unknown;
            loc: unknown[];
            msg: string;
            type: string;
        };
        /** @description One of a user's files. */
        FileRecord: {
            /** @description Its path in the memory. */
            path: string;
            /** @description In bytes. */
            size: number;
        };
        FilesCreated: {
            /** @description Their names. */
            entities: string[];
            master_index: string;
            timeline: string;
            user_file: string;
        };
        /** @description What a finding rests on. */
        FindingEvidence: {
            /** @description Search results. */
            citations: components["schemas"]["Citation"][];
            fact?: components["schemas"]["ExaminedFact"] | null;
            /** @description Words from the conversations. */
            said: string[];
        };
        /**
         * @example {
         *       "text": "quillfern",
         *       "dry_run": true
         *     }
         */
        ForgetRequest: {
            /** @description Gets the job as a POST when it ends. */
            callback_url?: string | null;
            /** @description Changes nothing, and shows what would go. */
            dry_run?: boolean | null;
            fact_id?: components["schemas"]["FactId"] | null;
            session_id?: components["schemas"]["SessionId"] | null;
            /** @description A text, in any case and with any accents, spacing and punctuation. */
            text?: string | null;
            thread_id?: components["schemas"]["ThreadId"] | null;
            /** @description Whether the text is left alone inside a longer word. By default it is. */
            whole_words?: boolean | null;
        };
        /** @description What an erasure found. */
        Found: {
            /** @description The commits that have another id now, or are gone. */
            commits_rewritten: number;
            /** @description The facts that said it, or rested on nothing else. */
            facts_erased: number;
            /** @description Up to 1,000 longer words that hold the text, and stay. */
            longer_words?: string[];
            /** @description The files and commit messages that held something of it, in any commit. */
            matches: number;
            preview?: components["schemas"]["Preview"] | null;
            /** @description The facts that had replaced erased ones. They stay, and may say some of the same. */
            successors: components["schemas"]["FactId"][];
        };
        /** @description What a token allows. */
        Grant: {
            created_at: string;
            /** Format: date-time */
            expires_at?: string | null;
            /** @description Names the token, and is no secret. */
            id: string;
            read_only: boolean;
            /** @description The shared memories that it may recall from. */
            reads?: components["schemas"]["UserId"][];
            user_id: components["schemas"]["UserId"];
        };
        Health: {
            /**
             * Format: int64
             * @description How many users' memories are in the cache.
             */
            active_contexts: number;
            architecture: string;
            backup?: components["schemas"]["BackupHealth"] | null;
            backup_backend: string;
            embedder: components["schemas"]["EmbedderHealth"];
            executor_type: string;
            model: components["schemas"]["ModelHealth"];
            model_configured: boolean;
            ontology: string;
            /** @description `healthy` or `degraded`. */
            status: string;
            storage_backend: string;
            timestamp: string;
            version: string;
        };
        JobMetadata: components["schemas"]["Metadata"] & {
            job_id: string;
        };
        /** @description A job as its submitter can see it. */
        JobRecord: {
            callback?: components["schemas"]["Delivery"] | null;
            /** @description When it completed or failed. */
            completed_at?: string | null;
            /** @description Why it failed. */
            error?: string | null;
            /** @description 32 hex digits. */
            job_id: string;
            /** @description What it did, once it has completed: the reply of the route that submitted it, without `status` and `metadata`. */
            result?: unknown;
            /** @description When it began. */
            started_at?: string | null;
            /** @description `queued`, `running`, `completed` or `failed`. */
            status: string;
            /** @description When it was accepted, in RFC 3339. */
            submitted_at: string;
        };
        JobRequest: {
            /** @description Gets the job as a POST when it ends. */
            callback_url?: string | null;
        };
        /** @description A job in a list. */
        JobSummary: components["schemas"]["JobRecord"] & {
            /** @description Such as `process_and_commit`, or `catch_up` for the server's own try at pending sessions. */
            kind: string;
        };
        JobsByStatus: {
            completed: number;
            failed: number;
            queued: number;
            running: number;
        };
        /** @description A JSON object, which a query gives as text. */
        Labels: {
            [key: string]: unknown;
        };
        /** @description Tokens a day. */
        Limits: {
            /** Format: int64 */
            daily_tokens?: number | null;
            /** Format: int64 */
            user_daily_tokens?: number | null;
        };
        ListedJob: components["schemas"]["JobSummary"] & {
            user_id?: components["schemas"]["UserId"] | null;
        };
        MatchingLine: {
            /** Format: date */
            date: string;
            /** @description In the transcript, from 1. */
            line: number;
            session_id: components["schemas"]["SessionId"];
            /** @description The line, or its part around the first word. */
            text: string;
        };
        /** @description A message or an item as OpenAI, Anthropic, Gemini, the Vercel AI SDK or LangChain writes it. It may have other keys. */
        Message: {
            /** @description A string, null, or a list of parts. */
            content?: unknown;
            /** @description Tells a message that is sent again from the same words said again. */
            id?: unknown;
            /** @description The speaker's name. */
            name?: string | null;
            /** @description In place of `content`. */
            parts?: unknown;
            /** @description `user`, `assistant`, `system`, `developer`, `tool`, a framework's word for one, or a person's name. */
            role?: string | null;
            /** @description In place of `content`. */
            text?: unknown;
            /** @description When it was said. It dates the message, unless its session has a `session_date`. */
            timestamp?: unknown;
            /** @description In place of `role`, such as `human` or `ai`. */
            type?: string | null;
        };
        Metadata: {
            /** @description In the server's local time. */
            timestamp: string;
            user_id: components["schemas"]["UserId"];
        };
        /**
         * @description How a result was made.
         * @enum {string}
         */
        Method: "fast" | "keywords" | "agent" | "fallback";
        /** @enum {string} */
        Mode: "fast" | "keywords" | "agent";
        ModelHealth: {
            /** @description Such as `HTTP 503` or `timeout`. */
            cause?: string | null;
            failing_since?: string | null;
            /** @description `off`, `ok`, or `failing` from a call that the provider failed until one that it answers. */
            state: string;
        };
        Node: {
            facts: number;
            /** @description The files that it links to or names as related. */
            links: string[];
            name: string;
            path: string;
            /** @description The ontology's name for its type, or `profile`. */
            type: string;
        };
        OnboardRequest: {
            /**
             * Format: date
             * @description When it was true. With none, a session of any date may change it.
             */
            session_date?: string | null;
            session_id?: components["schemas"]["SessionId"] | null;
            /**
             * @description A profile in Markdown, kept as it is. It takes the place of `user_info`.
             * @example null
             */
            template?: string | null;
            /**
             * @description What is known about the user, in prose.
             * @example Ada is a cartographer. She lives in Bath.
             */
            user_info?: string | null;
        };
        OnboardResult: {
            entities_created: number;
            files_created: components["schemas"]["FilesCreated"];
            session_id: components["schemas"]["SessionId"];
            success: boolean;
            template_used: boolean;
            timestamp: string;
            user_id: components["schemas"]["UserId"];
        };
        OutlineBlock: {
            fact_id?: components["schemas"]["FactId"] | null;
            /** @description `heading`, `bullet`, `paragraph` or `code`. */
            kind: string;
            /** @description A heading's level, or how far a bullet is indented. */
            level: number;
            /** @description Why it is to be taken with care. */
            marks?: string[];
            /**
             * Format: int32
             * @description For a bullet in a numbered list.
             */
            number?: number | null;
            text: string;
        };
        PendingSessions: {
            /** @description Those of them that are tried again only on request. */
            given_up: number;
            pending: number;
        };
        /** @description What the Retrieval Agent decided. */
        Plan: {
            /** @description How many times the model answered. */
            agent_turns: number;
            /** @description The entities that it took the question to be about. */
            entities_identified: string[];
            /** @description The text that it asked for. */
            pointers: components["schemas"]["Pointer"][];
            /** @description Its own conclusion, which is unchecked model text; or `Agent failed: …` with the reason. */
            synthesis: string;
        };
        /** @description Text that the agent asked for. */
        Pointer: {
            /** @description The model's guess at its size, which nothing relies on. */
            est_tokens: number;
            /** @description The command, for the git kinds. */
            git_cmd: string;
            /** @description Its last line; 0 is the end of the file. */
            line_end: number;
            /** @description The first line of a section, from 1. */
            line_start: number;
            /** @description The file. */
            path: string;
            /** @description `must_include` or `if_budget_allows`. */
            priority: string;
            /** @description Why it is wanted. */
            reason: string;
            /** @description `file`, `file_section`, `git_diff`, `git_show` or `git_log`. */
            type: string;
        };
        /** @description The latest value of one of a user's favourites. */
        Preference: {
            /** @description Such as `favorite_color`. */
            key: string;
            /**
             * Format: date
             * @description The day on which it was last said.
             */
            timestamp?: string | null;
            /** @description As it was said. */
            value: string;
        };
        /** @description What an erasure would take, with at most 1,000 of each kind. */
        Preview: {
            /** @description The facts, current or not. */
            facts: components["schemas"]["Doomed"][];
            /** @description The files that would be changed, renamed or removed. */
            files: string[];
            /** @description The lines of transcripts that would be blanked. */
            lines: components["schemas"]["Doomed"][];
        };
        /** @description The reply of a job route with `sync=false`. */
        Queued: {
            job_id: string;
            metadata: components["schemas"]["QueuedMetadata"];
            /** @description How many credentials were masked, if the request held text to store. */
            secrets_masked?: number | null;
            /** @description Always `queued`. */
            status: string;
            submitted_at: string;
        };
        QueuedMetadata: {
            poll_url: string;
            user_id: components["schemas"]["UserId"];
        };
        /** @description Words that a fact rests on. */
        Quote: {
            /** @description Their first and last line in the transcript file, from 1. Absent if no transcript holds them. */
            lines?: number[] | null;
            /** @description Who said them. */
            speaker: string;
            /** @description The words, as the transcript has them. */
            text: string;
        };
        Ready: {
            /** @description Always `ready`. */
            status: string;
        };
        /**
         * @description Why a fact stopped being current.
         * @enum {string}
         */
        Reason: "changed" | "ended" | "wrong" | "withdrawn" | "reworded";
        /**
         * @example {
         *       "dry_run": true
         *     }
         */
        ReflectRequest: {
            /** @description The ids of findings to repair as they were shown. With this or `reject`, no new ones are looked for. */
            accept?: string[] | null;
            /** @description Gets the job as a POST when it ends. */
            callback_url?: string | null;
            /** @description Changes nothing. */
            dry_run?: boolean | null;
            /**
             * Format: date-time
             * @description The time against which facts age. The default is the present.
             */
            now?: string | null;
            /** @description The ids of findings that are mistaken. They do not come back. */
            reject?: string[] | null;
            /** @description A commit or a date. The default is whatever no earlier reflection has dealt with. */
            since?: string | null;
        };
        /** @description One fact that had drifted. */
        ReflectionFinding: {
            /** @description What was done to it. */
            action: components["schemas"]["RepairAction"];
            /** @description How. */
            drift_type: components["schemas"]["DriftType"];
            /** @description The name of the entity that the fact is about. */
            entity?: string;
            /** @description What speaks for that. */
            evidence: components["schemas"]["FindingEvidence"];
            /** @description The fact as it was. */
            fact: components["schemas"]["ExaminedFact"];
            /** @description For `accept` and `reject`. */
            id?: string;
            /** @description Why. */
            reason: string;
            /** @description Its text after a rewrite. */
            rewritten?: string | null;
        };
        RenameRequest: {
            /** @description The new path, where nothing may be yet. */
            path: string;
        };
        /**
         * @description What a repair does to an entry or a fact.
         * @enum {string}
         */
        RepairAction: "rewrite" | "delete" | "annotate" | "keep";
        RepairRequest: {
            /** @description Gets the job as a POST when it ends. */
            callback_url?: string | null;
            new: unknown;
            /** Format: date-time */
            now?: string | null;
            /** @description As for `drift`. */
            old: unknown;
            /** @description The id to store the result under. */
            repaired_id: components["schemas"]["SnapshotId"];
        };
        RepoStatus: components["schemas"]["Contents"] & {
            onboarded: boolean;
            repo_path: string;
            user_id: components["schemas"]["UserId"];
        };
        /** @description What a write did for one session. */
        Report: {
            /** @description What this write changed; all zero if the session had been distilled before. */
            changes: components["schemas"]["Changes"];
            /** @description The commit that it made. There is none if nothing was changed. */
            commit?: string | null;
            /** @description The names of the entities that it created. */
            created: string[];
            /** @description A daily token limit was reached. The session is distilled by itself once there is room again. */
            deferred?: boolean;
            /** @description How many credentials in the request were masked. */
            secrets_masked?: number;
            /** @description The session. */
            session_id: components["schemas"]["SessionId"];
            /** @description How far it has come. With no model it stays pending. */
            state: components["schemas"]["SessionState"];
            to_erase?: components["schemas"]["ToErase"] | null;
            /** @description What it asked of the model. */
            usage: components["schemas"]["Usage"];
        };
        /** @description The job that distils one user's pending sessions. */
        Reprocessing: {
            /** @description Null if the queue had no room for it. */
            job_id?: string | null;
            /** @description How many are pending. */
            sessions: number;
            user_id: components["schemas"]["UserId"];
        };
        RetrievalPlan: components["schemas"]["Plan"] & {
            /** Format: int64 */
            agent_elapsed_ms: number;
        };
        /**
         * @example {
         *       "query": "What colour is my kayak?"
         *     }
         */
        RetrieveRequest: {
            /** @description Short for this key of `filters`. */
            agent_id?: string | null;
            /** @description Short for this key of `filters`. */
            app_id?: string | null;
            /**
             * Format: date
             * @description Recalls what was known on this day.
             */
            as_of?: string | null;
            /** @description A commit of this user's history. */
            at?: string | null;
            /** @description In place of `query`, or as what led up to it. */
            conversation?: components["schemas"]["Message"][] | null;
            filters?: components["schemas"]["Labels"] | null;
            /** @description `conversation` is in the prompt already, so its stored turns are not recalled. The default is false. */
            in_prompt?: boolean | null;
            /** @description The budget. The default is 2000. */
            max_tokens?: number | null;
            /** @description How many turns the agent may explore for. The default is 6. */
            max_turns?: number | null;
            mode?: components["schemas"]["Mode"] | null;
            /** @description What "last week" counts from: a date or a time. The default is `as_of`, or else the present in the user's zone. */
            now?: string | null;
            /** @description The question. */
            query?: string | null;
            /** @description Short for this key of `filters`. */
            run_id?: string | null;
            /** @description Other memories to read too, such as a team's. A token needs them in its `reads`. */
            shared?: components["schemas"]["UserId"][] | null;
            /**
             * Format: date
             * @description Only what was said on this day or later.
             */
            since?: string | null;
            /**
             * Format: double
             * @description When to give up on the agent and answer with the fast result. The default is 30.
             */
            timeout_seconds?: number | null;
            /** @description Only blocks of these types: `fact`, `superseded`, `timeline` or `transcript`. */
            types?: components["schemas"]["BlockKind"][] | null;
            /**
             * Format: date
             * @description Only what was said on this day or earlier.
             */
            until?: string | null;
        };
        /** @description What Reflection made of a fact. */
        Review: {
            against?: components["schemas"]["FactId"] | null;
            /** @description What outside sources said. */
            citations?: components["schemas"]["Citation"][];
            /** @description What it was flagged as. */
            drift: components["schemas"]["DriftType"];
            /** @description Whether it stays with a mark. */
            is_doubted: boolean;
            /** @description Why. */
            reason: string;
        };
        /** @description A fact, and the one in its place. */
        Reworded: {
            /** @description As the second has it. */
            new: components["schemas"]["FactRecord"];
            /** @description As the first commit has it. */
            old: components["schemas"]["FactRecord"];
        };
        /** @description A current fact that is like a new one. */
        Rival: {
            /** @description Its text. */
            content: string;
            /** @description The name of its entity. */
            entity: string;
            /** @description Its id. If it is outdated, send the new fact again with this as `replaces`, or retire it. */
            id: components["schemas"]["FactId"];
            /** @description The new fact. */
            new_fact_id: components["schemas"]["FactId"];
        };
        Service: {
            description: string;
            docs: string;
            health: string;
            service: string;
            version: string;
        };
        /** @description A stored session with its text. */
        SessionDetails: components["schemas"]["SessionRecord"] & {
            /** @description What distilling it has changed so far. */
            changes: components["schemas"]["Changes"];
            /** @description The transcript's file. */
            path: string;
            /** @description The transcript, whose lines the facts' evidence counts. */
            transcript: string;
        };
        /** @description Names one of a user's conversations, under the same rules as a user id. */
        SessionId: string;
        SessionMetadata: {
            /** Format: int64 */
            agent_ms: number;
            agent_tokens: number;
            always_load_tokens: number;
            /** @description Of the profile and the timeline. */
            baseline_tokens: number;
            max_tokens: number;
            /** @description `fast`, `keywords`, `agent`, `fallback` or `baseline_only`. */
            retrieval_version: string;
            timestamp: string;
            total_tokens: number;
            user_id: components["schemas"]["UserId"];
        };
        /** @description A stored session. */
        SessionRecord: {
            /**
             * Format: date
             * @description When it was said.
             */
            date: string;
            /** @description Why the last attempt to distil it failed, while it is pending. */
            error?: string | null;
            /** @description It cannot succeed as it is, so it is tried again only on request, with new turns, or with another model. */
            given_up?: boolean;
            /** @description The caller's own labels. */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** @description Its key. */
            session_id: components["schemas"]["SessionId"];
            /** @description How far it has come. */
            state: components["schemas"]["SessionState"];
        };
        /**
         * @example {
         *       "session_id": "chat-1",
         *       "memory_input": "User: My kayak is orange."
         *     }
         */
        SessionRequest: {
            /** @description Short for this key of `metadata`. */
            agent_id?: string | null;
            /** @description Short for this key of `metadata`. */
            app_id?: string | null;
            /** @description Gets the job as a POST when it ends. */
            callback_url?: string | null;
            /** @description Plain text: notes, `Speaker: …` lines, mail, a chat log, or a meeting's transcript. */
            memory_input?: string | null;
            /** @description In place of `memory_input`. */
            messages?: components["schemas"]["Message"][] | null;
            metadata?: components["schemas"]["Labels"] | null;
            /** @description Short for this key of `metadata`. */
            run_id?: string | null;
            /** @description A date or a timestamp. The default is the time that the conversation gives, or else today. */
            session_date?: string | null;
            /** @description The session's key. Sending it again adds only the turns that are new. */
            session_id: components["schemas"]["SessionId"];
            /** @description Which of the named speakers is the user. */
            user_name?: string | null;
        };
        /**
         * @description How far a session has come.
         * @enum {string}
         */
        SessionState: "pending" | "staged" | "distilled" | "undone" | "forgotten";
        SessionToArchive: {
            /** @description Short for this key of `metadata`. */
            agent_id?: string | null;
            /** @description Short for this key of `metadata`. */
            app_id?: string | null;
            /** @description Any key that all versions of one document share, such as a note's path. A changed one replaces the one before. */
            document?: string | null;
            /** @description Plain text: notes, `Speaker: …` lines, mail, a chat log, or a meeting's transcript. */
            memory_input?: string | null;
            /** @description In place of `memory_input`. */
            messages?: components["schemas"]["Message"][] | null;
            metadata?: components["schemas"]["Labels"] | null;
            /** @description Short for this key of `metadata`. */
            run_id?: string | null;
            /** @description A date or a timestamp. The default is the time that the conversation gives, or else today. */
            session_date?: string | null;
            /** @description The session's key. Sending it again adds only the turns that are new. */
            session_id: components["schemas"]["SessionId"];
            /** @description Which of the named speakers is the user. */
            user_name?: string | null;
        };
        /**
         * @example {
         *       "timezone": "Europe/Lisbon"
         *     }
         */
        SettingsRequest: {
            /** @description The language to write facts in. Null goes back to the server's. */
            language?: string | null;
            /** @description An IANA name. Null goes back to the server's. */
            timezone?: string | null;
        };
        /** @description A memory at one time, as a list of entries. It fits `config/snapshot_schema.json`, and each entry has an id of its own. */
        Snapshot: {
            entries: components["schemas"]["Entry"][];
        } & {
            [key: string]: unknown;
        };
        /** @description Names one of a user's stored snapshots, under the same rules as a user id. */
        SnapshotId: string;
        SnapshotName: {
            snapshot_id: string;
        };
        /**
         * @description Who a fact comes from.
         * @enum {string}
         */
        Source: "user" | "assistant" | "quoted" | "unverified" | "manual" | "imported";
        SpokenMessage: {
            content: string;
            /** @description `user` or `assistant`. */
            role: string;
        };
        /** @description The result of stating or retracting facts. */
        StoredFacts: {
            /** @description What changed. */
            changes: components["schemas"]["Changes"];
            /** @description The commit that it made. There is none if nothing was changed. */
            commit?: string | null;
            /** @description The facts as they now stand, in the order given. One that was there already keeps its id. */
            facts: components["schemas"]["FactRecord"][];
            /** @description How many imported facts were not stored, because they were imported before and then forgotten. */
            left_erased: number;
            /** @description Current facts that are like the new ones, and may be outdated by them. */
            may_replace: components["schemas"]["Rival"][];
            /** @description How many credentials in the request were masked. */
            secrets_masked: number;
        };
        /** @description An Open Item. */
        TaskRecord: {
            /** @description By when. */
            due?: string | null;
            evidence?: components["schemas"]["Evidence"] | null;
            /** @description The fact that is its line now. */
            fact_id: components["schemas"]["FactId"];
            /** @description It stays the same when the task changes. */
            id: components["schemas"]["FactId"];
            /** @description Who is to do it. */
            owner?: string | null;
            /** @description The file that holds it. */
            path: string;
            /** @description One of the ontology's. */
            status: string;
            /** @description What is to be done. */
            title: string;
        };
        /**
         * @example {
         *       "status": "done"
         *     }
         */
        TaskRequest: {
            /**
             * Format: date
             * @description Null takes the date away.
             */
            due?: string | null;
            /** @description Null takes the owner away. */
            owner?: string | null;
            /** @description One of the ontology's, or a word for it. */
            status?: string | null;
        };
        /** @description Names a conversation that arrives turn by turn, under the same rules as a user id. */
        ThreadId: string;
        TimelineMetadata: components["schemas"]["Metadata"] & {
            /** Format: int64 */
            days_back: number;
        };
        Timestamp: {
            timestamp: string;
        };
        /** @description What a conversation asked to have forgotten. */
        ToErase: {
            /** @description The facts that were withdrawn. */
            fact_ids: components["schemas"]["FactId"][];
            /** @description How to erase it. */
            notice: string;
            /** @description The words that name the topic. */
            texts: string[];
        };
        TokenChoice: {
            /** @description Only the token with this id. */
            id?: string | null;
            user_id?: components["schemas"]["UserId"] | null;
        };
        TokenRequest: {
            /**
             * Format: date-time
             * @description From this moment on it no longer works. The default is never.
             */
            expires_at?: string | null;
            /** @description The default is false. */
            read_only?: boolean | null;
            /** @description The shared memories that it may name in `retrieve`. */
            reads?: components["schemas"]["UserId"][] | null;
            /** @description The one user whose memory it opens. They need not exist yet. */
            user_id: components["schemas"]["UserId"];
        };
        /**
         * @description One kind of tidying. They always run in this order.
         * @enum {string}
         */
        Tool: "reabsorb" | "dedupe" | "redistribute" | "link";
        /** @description What one tool did. */
        ToolReport: {
            /** @description The ids of its commits. */
            commits: string[];
            /** @description The questions that got no answer, and why. */
            errors: string[];
            /** @description What it left alone, and why: there is no model, or the change would have lost a fact. */
            skipped: string[];
            /** @description `ok` or `partial`. */
            status: string;
            /** @description In a sentence. */
            summary: string;
            /** @description The tool. */
            tool: components["schemas"]["Tool"];
        } & {
            [key: string]: number;
        };
        /** @description A line of a transcript. */
        TranscriptLine: {
            /** @description From 1. */
            line: number;
            /** @description Whether a quote is in it. */
            quoted: boolean;
            /** @description Its text. */
            text: string;
        };
        /**
         * @example {
         *       "thread_id": "chat",
         *       "messages": [
         *         {
         *           "role": "user",
         *           "content": "My favourite colour is teal."
         *         }
         *       ]
         *     }
         */
        TurnsRequest: {
            /** @description Short for this key of `metadata`. */
            agent_id?: string | null;
            /** @description Short for this key of `metadata`. */
            app_id?: string | null;
            /** @description The new ones. One whose `id` the thread has seen is ignored. */
            messages: components["schemas"]["Message"][];
            metadata?: components["schemas"]["Labels"] | null;
            /** @description Short for this key of `metadata`. */
            run_id?: string | null;
            /** @description Names the conversation. */
            thread_id: components["schemas"]["ThreadId"];
        };
        /**
         * @example {
         *       "session_id": "chat-1"
         *     }
         */
        UndoRequest: {
            /** @description Or a commit. */
            commit?: string | null;
            /** @description Or several, such as all those of one consolidation. */
            commits?: string[] | null;
            /** @description Changes nothing, and shows what would change. */
            dry_run?: boolean | null;
            session_id?: components["schemas"]["SessionId"] | null;
        };
        /** @description What a write asked of the model. */
        Usage: {
            /**
             * Format: int64
             * @description Requests sent, retries included.
             */
            calls: number;
            /**
             * Format: int64
             * @description Tokens written, as the provider counts them.
             */
            completion_tokens: number;
            /**
             * Format: int64
             * @description Tokens read, as the provider counts them.
             */
            prompt_tokens: number;
        };
        UsageRecord: components["schemas"]["Usage"] & {
            day: string;
            step: string;
            user_id: string;
        };
        UserBackup: {
            commit: string;
            /**
             * Format: int64
             * @description The age of the oldest of them.
             */
            lag_seconds?: number | null;
            last_error?: string | null;
            remote_commit?: string | null;
            /** @description Where our side is kept on the remote while the two have diverged. */
            side_branch?: string | null;
            /** @description `backed_up`, `waiting`, `refused`, `diverged`, `withheld`, or `unknown` while the remote has not been reached. */
            state: string;
            /** @description Commits that the user's branch on the remote lacks. */
            unpushed_commits?: number | null;
            user_id: components["schemas"]["UserId"];
        };
        /** @description Names an end user: up to 200 bytes, with no control character or `/`, and not only dots. */
        UserId: string;
        /** @description A user's own settings. For one that is `None`, the server's counts. */
        UserSettings: {
            /** @description The language to write facts in. */
            language?: string | null;
            /** @description An IANA name, such as `Europe/Lisbon`. It decides which day it is for the user. */
            timezone?: string | null;
        };
        Validation: {
            conformance: components["schemas"]["Violation"][];
            issues: string[];
            onboarded: boolean;
            repo_path: string;
            user_id: components["schemas"]["UserId"];
            /** @description There are no issues. */
            valid: boolean;
            warnings: string[];
        };
        /** @description A file that does not conform to the ontology. */
        Violation: {
            /** @description It has frontmatter, but not valid YAML between two fences. The next write to the file repairs that. */
            broken?: boolean;
            /** @description The name of the entity type whose folder it is in. */
            folder_type: string;
            /** @description The `type` that it has. */
            frontmatter_type?: string | null;
            /** @description The `type` that files in that folder should have. */
            index_type: string;
            /** @description The file. */
            path: string;
            /** @description `MISSING_FRONTMATTER`, which invalid YAML counts as, `MISSING_TYPE` or `TYPE_MISMATCH`. */
            violation: string;
        };
        WireContext: components["schemas"]["Context"] & {
            retrieval_plan: components["schemas"]["RetrievalPlan"];
            session_metadata: components["schemas"]["SessionMetadata"];
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export interface operations {
    root: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Its name and version */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Service"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    health: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description How it is set up; `degraded` while the model, the backup, the embedder or the cluster fails */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Health"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    create_user: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The user exists */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description False if they had a profile already. */
                        created: boolean;
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    delete_user: {
        parameters: {
            query?: {
                /** @description With `false`, the reply is `{status: "queued", job_id, …}` at once. The default is to wait for the result. */
                sync?: boolean;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["JobRequest"] | null;
            };
        };
        responses: {
            /** @description They are gone */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": (({
                        /** @description Whether the backup's branch has followed. */
                        backup: components["schemas"]["BackupErasure"];
                        /** @description Why it has not, and what else had to go. */
                        warnings: string[];
                    } & {
                        message: string;
                        metadata: components["schemas"]["JobMetadata"];
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    }) | components["schemas"]["Queued"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    update_settings: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["SettingsRequest"];
            };
        };
        responses: {
            /** @description The settings as they now stand */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": (components["schemas"]["UserSettings"] & {
                        /** @description The commit that it made. There is none if nothing was changed. */
                        commit?: string | null;
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    commit_session: {
        parameters: {
            query?: {
                /** @description With `false`, the reply is `{status: "queued", job_id, …}` at once. The default is to wait for the result. */
                sync?: boolean;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["CommitRequest"];
            };
        };
        responses: {
            /** @description Also when nothing was staged */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": (({
                        /** @description What the session has changed. */
                        changes: components["schemas"]["Changes"];
                        /** @description The commit that it made. There is none if nothing was changed. */
                        commit?: string | null;
                        /** @description The session. */
                        session_id: components["schemas"]["SessionId"];
                        state?: components["schemas"]["SessionState"] | null;
                        /** @description Always zero, since committing asks no model. */
                        usage: components["schemas"]["Usage"];
                    } & {
                        message: string;
                        metadata: components["schemas"]["JobMetadata"];
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    }) | components["schemas"]["Queued"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    consolidate: {
        parameters: {
            query?: {
                /** @description With `false`, the reply is `{status: "queued", job_id, …}` at once. The default is to wait for the result. */
                sync?: boolean;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ConsolidateRequest"];
            };
        };
        responses: {
            /** @description What each tool did */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": ((((components["schemas"]["Report"] | null) & {
                        /** @description What the consolidation did. */
                        consolidate: components["schemas"]["ConsolidationReport"];
                    }) & {
                        message: string;
                        metadata: components["schemas"]["JobMetadata"];
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    }) | components["schemas"]["Queued"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    context: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ContextRequest"];
            };
        };
        responses: {
            /** @description The context */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        context: components["schemas"]["WireContext"];
                        metadata: components["schemas"]["Metadata"];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    diff: {
        parameters: {
            query?: {
                /** @description A commit of this user's history. The default is the one before `to`. */
                from?: string;
                /** @description The default is the newest. */
                to?: string;
                /** @description A file or a folder. */
                path?: string;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description How they differ */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": (components["schemas"]["FactChanges"] & {
                        /** @description As a unified diff. */
                        patch: string;
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    drift: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DriftRequest"];
            };
        };
        responses: {
            /** @description How they differ */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description New entries with no counterpart. */
                        added: components["schemas"]["Entry"][];
                        /** @description Counterparts whose text differs. */
                        changed: components["schemas"]["Changed"][];
                        /** @description In the order of the new entries, and then the removals. */
                        drifts: components["schemas"]["Drift"][];
                        /** @description Old entries with no counterpart. */
                        removed: components["schemas"]["Entry"][];
                        /** @description What could not be reached, and was done without. */
                        warnings: string[];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    entity_version: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The commit */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["EntityVersion"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    export: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description `git clone` reads it */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/x-git-bundle": components["schemas"]["Bundle"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    export_markdown: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The Markdown and the transcripts */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/zip": components["schemas"]["Bundle"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    list_facts: {
        parameters: {
            query?: {
                /** @description An entity's name, alias or file stem. */
                entity?: string;
                /** @description `current` (the default), `superseded`, `unsupported`, `retracted` or `all`. */
                status?: string;
                /** @description A commit of this user's history. */
                at?: string;
                /** @description Lists the facts as they stood on this day. */
                as_of?: string;
                /** @description JSON. Only what was stated with such metadata. Every key must match; a list is any of its values, and `null` is none. */
                filters?: string;
                /** @description Short for this key of `filters`. */
                agent_id?: string;
                /** @description Short for this key of `filters`. */
                app_id?: string;
                /** @description Short for this key of `filters`. */
                run_id?: string;
                /** @description The most items to return. The default is 1000. */
                limit?: number;
                /** @description The `next_cursor` of the page before. */
                cursor?: string;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        facts: components["schemas"]["FactRecord"][];
                        next_cursor?: string | null;
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    add_facts: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AddRequest"];
            };
        };
        responses: {
            /** @description The facts as stored */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": (components["schemas"]["StoredFacts"] & {
                        fact?: components["schemas"]["FactRecord"] | null;
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    explain_fact: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
                /** @description The fact's id. */
                fact_id: components["schemas"]["FactId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Why it is there */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description The fact. */
                        fact: components["schemas"]["FactRecord"];
                        /** @description The fact, those that it replaced and those that replaced it, oldest first. */
                        history: components["schemas"]["FactRecord"][];
                        /** @description The part of its session's transcript that holds the quote. */
                        transcript: components["schemas"]["TranscriptLine"][];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    retract_fact: {
        parameters: {
            query?: {
                /** @description Why it is no longer current. The default is `withdrawn`. */
                reason?: "changed" | "ended" | "wrong" | "withdrawn" | "reworded";
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
                /** @description The fact's id. */
                fact_id: components["schemas"]["FactId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The fact as it now stands */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": (components["schemas"]["StoredFacts"] & {
                        fact?: components["schemas"]["FactRecord"] | null;
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    list_files: {
        parameters: {
            query?: {
                /** @description A commit of this user's history. */
                at?: string;
                /** @description The most items to return. The default is 1000. */
                limit?: number;
                /** @description The `next_cursor` of the page before. */
                cursor?: string;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        files: components["schemas"]["FileRecord"][];
                        next_cursor?: string | null;
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    get_file: {
        parameters: {
            query?: {
                /** @description A commit of this user's history. */
                at?: string;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
                /** @description The file's path in the memory, which may hold slashes. */
                path: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The file */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/markdown": string;
                    "text/plain": string;
                };
            };
            /** @description It has the tag in `If-None-Match` */
            304: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    put_file: {
        parameters: {
            query?: never;
            header?: {
                /** @description The `ETag` that the file must still have */
                "If-Match"?: string | null;
                /** @description `*` if the file must be new */
                "If-None-Match"?: string | null;
            };
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
                /** @description The file's path in the memory, which may hold slashes. */
                path: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "text/markdown": string;
            };
        };
        responses: {
            /** @description It is stored */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description The commit that it made. There is none if nothing was changed. */
                        commit?: string | null;
                        /** @description How many credentials in the request were masked. */
                        secrets_masked: number;
                        /** @description The file's tag now, unless it is gone. */
                        tag?: string | null;
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    delete_file: {
        parameters: {
            query?: {
                /** @description The path may be a folder. */
                recursive?: boolean;
            };
            header?: {
                /** @description The `ETag` that the file must still have */
                "If-Match"?: string | null;
            };
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
                /** @description The file's path in the memory, which may hold slashes. */
                path: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description It is gone */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description The commit that it made. There is none if nothing was changed. */
                        commit?: string | null;
                        /** @description How many credentials in the request were masked. */
                        secrets_masked: number;
                        /** @description The file's tag now, unless it is gone. */
                        tag?: string | null;
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    rename_file: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
                /** @description The file's path in the memory, which may hold slashes. */
                path: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["RenameRequest"];
            };
        };
        responses: {
            /** @description It is moved */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description The commit that it made. There is none if nothing was changed. */
                        commit?: string | null;
                        /** @description How many credentials in the request were masked. */
                        secrets_masked: number;
                        /** @description The file's tag now, unless it is gone. */
                        tag?: string | null;
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    forget: {
        parameters: {
            query?: {
                /** @description With `false`, the reply is `{status: "queued", job_id, …}` at once. The default is to wait for the result. */
                sync?: boolean;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ForgetRequest"];
            };
        };
        responses: {
            /** @description What went, or would */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": (((components["schemas"]["Found"] & components["schemas"]["Erased"]) & {
                        message: string;
                        metadata: components["schemas"]["JobMetadata"];
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    }) | components["schemas"]["Queued"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    graph: {
        parameters: {
            query?: {
                /** @description A commit of this user's history. */
                at?: string;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The profile comes first */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        entities: components["schemas"]["Node"][];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    history: {
        parameters: {
            query?: {
                /** @description Only commits that changed this file, or anything in this folder. */
                path?: string;
                /** @description Only this session's commits. */
                session_id?: components["schemas"]["SessionId"];
                /** @description Only those of this day or later. A session's commits are of the session's date. */
                since?: string;
                /** @description Only those of this day or earlier. */
                until?: string;
                /** @description The most items to return. The default is 1000. */
                limit?: number;
                /** @description The `next_cursor` of the page before. */
                cursor?: string;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        commits: components["schemas"]["CommitRecord"][];
                        next_cursor?: string | null;
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    import: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/x-git-bundle": components["schemas"]["Bundle"];
            };
        };
        responses: {
            /** @description The user's newest commit */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        commit: string;
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    get_job: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
                /** @description From the reply that accepted the job. */
                job_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The job */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        job: components["schemas"]["JobRecord"];
                        metadata: components["schemas"]["Metadata"];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    onboard: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["OnboardRequest"];
            };
        };
        responses: {
            /** @description The user exists */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        changes: components["schemas"]["Changes"];
                        commit?: string | null;
                        message: string;
                        metadata: components["schemas"]["Timestamp"];
                        result: components["schemas"]["OnboardResult"];
                        secrets_masked: number;
                        /** @description Of the onboarding session. With no model it stays pending. */
                        state: components["schemas"]["SessionState"];
                        usage: components["schemas"]["Usage"];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    onboard_status: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Also for an unknown user */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description Why the memory could not be read. */
                        error?: string | null;
                        message: string;
                        onboarded: boolean;
                        timestamp: string;
                        user_id: components["schemas"]["UserId"];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    outline: {
        parameters: {
            query?: {
                /** @description A commit of this user's history. */
                at?: string;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
                /** @description The file's path in the memory, which may hold slashes. */
                path: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The parsed file */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        blocks: components["schemas"]["OutlineBlock"][];
                        /** @description The frontmatter over the semantic index. */
                        descriptor: Record<string, unknown>;
                        /** @description The file that each wikilink's target leads to. */
                        links: {
                            [key: string]: string;
                        };
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    preferences: {
        parameters: {
            query?: {
                /** @description A question or a key. The default is all of them. */
                query?: string;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description By key */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description The key that `query` asks for, if it asks for a favourite. */
                        key?: string | null;
                        preferences: components["schemas"]["Preference"][];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    process_and_commit: {
        parameters: {
            query?: {
                /** @description With `false`, the reply is `{status: "queued", job_id, …}` at once. The default is to wait for the result. */
                sync?: boolean;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["SessionRequest"];
            };
        };
        responses: {
            /** @description What was learned */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": (({
                        /** @description What this write changed; all zero if the session had been distilled before. */
                        changes: components["schemas"]["Changes"];
                        /** @description The commit that it made. There is none if nothing was changed. */
                        commit?: string | null;
                        /** @description The names of the entities that it created. */
                        created: string[];
                        /** @description A daily token limit was reached. The session is distilled by itself once there is room again. */
                        deferred?: boolean;
                        /** @description How many credentials in the request were masked. */
                        secrets_masked?: number;
                        /** @description The session. */
                        session_id: components["schemas"]["SessionId"];
                        /** @description How far it has come. With no model it stays pending. */
                        state: components["schemas"]["SessionState"];
                        to_erase?: components["schemas"]["ToErase"] | null;
                        /** @description What it asked of the model. */
                        usage: components["schemas"]["Usage"];
                    } & {
                        message: string;
                        metadata: components["schemas"]["JobMetadata"];
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    }) | components["schemas"]["Queued"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    process_commit_and_consolidate: {
        parameters: {
            query?: {
                /** @description With `false`, the reply is `{status: "queued", job_id, …}` at once. The default is to wait for the result. */
                sync?: boolean;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["CombinedRequest"];
            };
        };
        responses: {
            /** @description What both did */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": ((((components["schemas"]["Report"] | null) & {
                        /** @description What the consolidation did. */
                        consolidate: components["schemas"]["ConsolidationReport"];
                    }) & {
                        message: string;
                        metadata: components["schemas"]["JobMetadata"];
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    }) | components["schemas"]["Queued"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    process_session: {
        parameters: {
            query?: {
                /** @description With `false`, the reply is `{status: "queued", job_id, …}` at once. The default is to wait for the result. */
                sync?: boolean;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["SessionRequest"];
            };
        };
        responses: {
            /** @description What was staged */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": (({
                        /** @description What this write changed; all zero if the session had been distilled before. */
                        changes: components["schemas"]["Changes"];
                        /** @description The commit that it made. There is none if nothing was changed. */
                        commit?: string | null;
                        /** @description The names of the entities that it created. */
                        created: string[];
                        /** @description A daily token limit was reached. The session is distilled by itself once there is room again. */
                        deferred?: boolean;
                        /** @description How many credentials in the request were masked. */
                        secrets_masked?: number;
                        /** @description The session. */
                        session_id: components["schemas"]["SessionId"];
                        /** @description How far it has come. With no model it stays pending. */
                        state: components["schemas"]["SessionState"];
                        to_erase?: components["schemas"]["ToErase"] | null;
                        /** @description What it asked of the model. */
                        usage: components["schemas"]["Usage"];
                    } & {
                        message: string;
                        metadata: components["schemas"]["JobMetadata"];
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    }) | components["schemas"]["Queued"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    recent_timeline: {
        parameters: {
            query?: {
                /** @description The default is 30. */
                days_back?: number;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Newest month first */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        metadata: components["schemas"]["TimelineMetadata"];
                        timeline: components["schemas"]["Excerpt"][];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    reflect: {
        parameters: {
            query?: {
                /** @description With `false`, the reply is `{status: "queued", job_id, …}` at once. The default is to wait for the result. */
                sync?: boolean;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["ReflectRequest"] | null;
            };
        };
        responses: {
            /** @description What it found and did */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": (({
                        /** @description The commit that holds the repairs, if there were any. */
                        commit?: string | null;
                        /** @description One for each fact that it dealt with. */
                        findings: components["schemas"]["ReflectionFinding"][];
                        /** @description What it asked of the model. */
                        usage: components["schemas"]["Usage"];
                        /** @description The repairs that need a person's word: retiring a fact that is marked, or that the rules are unsure of. */
                        waiting?: components["schemas"]["ReflectionFinding"][];
                        /** @description What could not be reached, and was done without. */
                        warnings: string[];
                    } & {
                        message: string;
                        metadata: components["schemas"]["JobMetadata"];
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    }) | components["schemas"]["Queued"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    repair: {
        parameters: {
            query?: {
                /** @description With `false`, the reply is `{status: "queued", job_id, …}` at once. The default is to wait for the result. */
                sync?: boolean;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["RepairRequest"];
            };
        };
        responses: {
            /** @description The repaired snapshot */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": (({
                        /** @description How many credentials in the request were masked. */
                        secrets_masked?: number;
                        /** @description The repaired snapshot, which is also stored. */
                        snapshot: components["schemas"]["Snapshot"];
                        /** @description What could not be reached, and was done without. */
                        warnings: string[];
                    } & {
                        message: string;
                        metadata: components["schemas"]["JobMetadata"];
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    }) | components["schemas"]["Queued"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    reprocess: {
        parameters: {
            query?: {
                /** @description With `false`, the reply is `{status: "queued", job_id, …}` at once. The default is to wait for the result. */
                sync?: boolean;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["JobRequest"] | null;
            };
        };
        responses: {
            /** @description What was learned */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": (({
                        /** @description The sum of their changes. */
                        changes: components["schemas"]["Changes"];
                        /** @description The last commit that it made. There is none if nothing was changed. */
                        commit?: string | null;
                        /** @description One report for each session that was pending, oldest first. */
                        sessions: components["schemas"]["Report"][];
                        /** @description `pending` if any of them still is, and else `distilled`. */
                        state: components["schemas"]["SessionState"];
                        /** @description The sum of their usage. */
                        usage: components["schemas"]["Usage"];
                    } & {
                        message: string;
                        metadata: components["schemas"]["JobMetadata"];
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    }) | components["schemas"]["Queued"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    retrieve: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["RetrieveRequest"];
            };
        };
        responses: {
            /** @description What was recalled */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description The text's pieces, in its order. */
                        blocks: components["schemas"]["Block"][];
                        /** @description The commit that was read. */
                        commit: string;
                        /** @description How it was made. */
                        mode: components["schemas"]["Method"];
                        plan?: components["schemas"]["Plan"] | null;
                        /** @description Ready for a prompt, and never over the budget. */
                        text: string;
                        /** @description What the text costs. */
                        tokens: number;
                        /** @description Says if meaning could not be used, or not for every text. */
                        warnings?: string[];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    run_command: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["CommandRequest"];
            };
        };
        responses: {
            /** @description Also when the command fails or is refused */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["CommandOutput"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    search: {
        parameters: {
            query: {
                /** @description Each of its words must be there, whole or as a part of a longer one. */
                text: string;
                /** @description The most facts, and the most lines. The default is 100. */
                limit?: number;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Where they stand */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description Of every status, the current ones first. */
                        facts: components["schemas"]["FactRecord"][];
                        /** @description There are more of either than the limit. */
                        has_more: boolean;
                        /** @description Newest first. Those of undone sessions are among them, since they are still stored. */
                        lines: components["schemas"]["MatchingLine"][];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    list_sessions: {
        parameters: {
            query?: {
                /** @description JSON. Only what was stated with such metadata. Every key must match; a list is any of its values, and `null` is none. */
                filters?: string;
                /** @description Short for this key of `filters`. */
                agent_id?: string;
                /** @description Short for this key of `filters`. */
                app_id?: string;
                /** @description Short for this key of `filters`. */
                run_id?: string;
                /** @description The most items to return. The default is 1000. */
                limit?: number;
                /** @description The `next_cursor` of the page before. */
                cursor?: string;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        next_cursor?: string | null;
                        sessions: components["schemas"]["SessionRecord"][];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    archive_sessions: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ArchiveRequest"];
            };
        };
        responses: {
            /** @description What became of each */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description The commit that holds the transcripts. There is none if nothing was new. */
                        commit?: string | null;
                        /** @description The documents' earlier versions, which were undone. */
                        replaced: components["schemas"]["SessionId"][];
                        /** @description How many credentials in the request were masked. */
                        secrets_masked: number;
                        /** @description One for each that was given, in that order. */
                        sessions: components["schemas"]["ArchivedSession"][];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    get_session: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
                /** @description The session's key. */
                session_id: components["schemas"]["SessionId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The session */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        session: components["schemas"]["SessionDetails"];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    retry: {
        parameters: {
            query?: {
                /** @description With `false`, the reply is `{status: "queued", job_id, …}` at once. The default is to wait for the result. */
                sync?: boolean;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
                /** @description The session's key. */
                session_id: components["schemas"]["SessionId"];
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["JobRequest"] | null;
            };
        };
        responses: {
            /** @description What was learned */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": (({
                        /** @description What this write changed; all zero if the session had been distilled before. */
                        changes: components["schemas"]["Changes"];
                        /** @description The commit that it made. There is none if nothing was changed. */
                        commit?: string | null;
                        /** @description The names of the entities that it created. */
                        created: string[];
                        /** @description A daily token limit was reached. The session is distilled by itself once there is room again. */
                        deferred?: boolean;
                        /** @description How many credentials in the request were masked. */
                        secrets_masked?: number;
                        /** @description The session. */
                        session_id: components["schemas"]["SessionId"];
                        /** @description How far it has come. With no model it stays pending. */
                        state: components["schemas"]["SessionState"];
                        to_erase?: components["schemas"]["ToErase"] | null;
                        /** @description What it asked of the model. */
                        usage: components["schemas"]["Usage"];
                    } & {
                        message: string;
                        metadata: components["schemas"]["JobMetadata"];
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    }) | components["schemas"]["Queued"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    list_snapshots: {
        parameters: {
            query?: {
                /** @description The most items to return. The default is 1000. */
                limit?: number;
                /** @description The `next_cursor` of the page before. */
                cursor?: string;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        next_cursor?: string | null;
                        snapshots: components["schemas"]["SnapshotName"][];
                        /** @description Says if Redis could not be asked. */
                        warnings: string[];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    get_snapshot: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
                /** @description To read, it may also be a commit or `current`. */
                snapshot_id: components["schemas"]["SnapshotId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The snapshot itself */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Snapshot"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    put_snapshot: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
                /** @description To read, it may also be a commit or `current`. */
                snapshot_id: components["schemas"]["SnapshotId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Snapshot"];
            };
        };
        responses: {
            /** @description It is stored */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description The commit that it made. There is none if nothing was changed. */
                        commit?: string | null;
                        /** @description How many credentials in the request were masked. */
                        secrets_masked: number;
                        /** @description Its id. */
                        snapshot_id: components["schemas"]["SnapshotId"];
                        /** @description What could not be reached, and was done without. */
                        warnings: string[];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    delete_snapshot: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
                /** @description To read, it may also be a commit or `current`. */
                snapshot_id: components["schemas"]["SnapshotId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description It is gone */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        snapshot_id: string;
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    discard_staged: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Also when nothing was staged */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        commit?: string | null;
                        /** @description The sessions that are pending again. */
                        discarded: components["schemas"]["SessionId"][];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    status: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Also for an unknown user */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        metadata: components["schemas"]["Metadata"];
                        repo_status: components["schemas"]["RepoStatus"];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    list_tasks: {
        parameters: {
            query?: {
                /** @description One of the ontology's, such as `open` or `done`. The default is `all`. */
                status?: string;
                /** @description A name, an alias or a file's stem. */
                owner?: string;
                /** @description The most items to return. The default is 1000. */
                limit?: number;
                /** @description The `next_cursor` of the page before. */
                cursor?: string;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        next_cursor?: string | null;
                        tasks: components["schemas"]["TaskRecord"][];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    update_task: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
                /** @description The task's id. */
                task_id: components["schemas"]["FactId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["TaskRequest"];
            };
        };
        responses: {
            /** @description The task as it now stands */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description The commit that it made. There is none if nothing was changed. */
                        commit?: string | null;
                        /** @description How many credentials in the request were masked. */
                        secrets_masked: number;
                        /** @description The task as it now stands. */
                        task: components["schemas"]["TaskRecord"];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    get_thread: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
                /** @description As it was given to `turns`. */
                thread_id: components["schemas"]["ThreadId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description None for an unknown thread */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        messages: components["schemas"]["SpokenMessage"][];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    add_turns: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["TurnsRequest"];
            };
        };
        responses: {
            /** @description They are stored */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description How many messages were new. */
                        added: number;
                        /** @description The commit that it made. There is none if nothing was changed. */
                        commit?: string | null;
                        /** @description The preferences that they set. */
                        preferences: components["schemas"]["Preference"][];
                        /** @description How many credentials in the request were masked. */
                        secrets_masked: number;
                        session_id?: components["schemas"]["SessionId"] | null;
                        snapshot_id?: components["schemas"]["SnapshotId"] | null;
                        /** @description What could not be reached, and was done without. */
                        warnings: string[];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    undo: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["UndoRequest"];
            };
        };
        responses: {
            /** @description The new commit, and what it changed */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": (components["schemas"]["FactChanges"] & {
                        /** @description It had been undone before, so nothing was changed. */
                        already_undone: boolean;
                        /** @description The commit that it made. There is none if nothing was changed. */
                        commit?: string | null;
                        /** @description It only shows what would change. */
                        dry_run: boolean;
                        /** @description The sessions that it takes out of recall, or brings back. */
                        sessions?: components["schemas"]["SessionId"][];
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    own_usage: {
        parameters: {
            query?: {
                /** @description The first day, in UTC. */
                from?: string;
                /** @description The last day. */
                to?: string;
                /** @description The most items to return. The default is 1000. */
                limit?: number;
                /** @description The `next_cursor` of the page before. */
                cursor?: string;
            };
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        limits: components["schemas"]["Limits"];
                        next_cursor?: string | null;
                        /** @description Of all pages. */
                        total: components["schemas"]["Usage"];
                        usage: components["schemas"]["UsageRecord"][];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    user_entity: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The profile */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        entity: components["schemas"]["Excerpt"];
                        metadata: components["schemas"]["Metadata"];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    validate: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Also for an unknown user */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        metadata: components["schemas"]["Metadata"];
                        validation: components["schemas"]["Validation"];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    post_commit: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description The end user whose memory this is. */
                user_id: components["schemas"]["UserId"];
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description 502 if the user is not backed up */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": (components["schemas"]["Destination"] & {
                        message: string;
                        metadata: components["schemas"]["Metadata"];
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    metrics: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Requests, jobs, model use and the backup */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/plain": string;
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    ready: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Writes can be taken */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Ready"];
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    report: {
        parameters: {
            query?: {
                /** @description The most items to return. The default is 1000. */
                limit?: number;
                /** @description The `next_cursor` of the page before. */
                cursor?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page of users */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": ((components["schemas"]["BackupHealth"] | null) & {
                        /** @description `none` or `github`. */
                        backend: string;
                        next_cursor?: string | null;
                        remote?: string | null;
                        users: components["schemas"]["UserBackup"][];
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    doctor: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Also when a check fails */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        checks: components["schemas"]["Check"][];
                        healthy: boolean;
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    jobs: {
        parameters: {
            query?: {
                /** @description Only those that are `queued`, `running`, `completed` or `failed`. */
                status?: string;
                /** @description Only this user's. */
                user_id?: components["schemas"]["UserId"];
                /** @description The most items to return. The default is 1000. */
                limit?: number;
                /** @description The `next_cursor` of the page before. */
                cursor?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description Of all pages, whatever `status` asks for. */
                        counts: components["schemas"]["JobsByStatus"];
                        jobs: components["schemas"]["ListedJob"][];
                        next_cursor?: string | null;
                        /** @description Of all users. */
                        sessions: components["schemas"]["PendingSessions"];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    repack: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description What it did */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description The objects that went into new packs. */
                        objects: number;
                        /** @description The packs that the store now has. */
                        packs: number;
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    reprocess_all: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The jobs, which it does not wait for */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description One for each user who has pending sessions. */
                        jobs: components["schemas"]["Reprocessing"][];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    sync: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description 502 if anyone is not backed up */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": (components["schemas"]["Destination"] & {
                        message: string;
                        synced_users: components["schemas"]["UserId"][];
                        timestamp: string;
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    tokens: {
        parameters: {
            query?: {
                /** @description Only the token with this id. */
                id?: string;
                /** @description Only this user's tokens. */
                user_id?: components["schemas"]["UserId"];
                /** @description The most items to return. The default is 1000. */
                limit?: number;
                /** @description The `next_cursor` of the page before. */
                cursor?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        next_cursor?: string | null;
                        tokens: components["schemas"]["Grant"][];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    issue_token: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["TokenRequest"];
            };
        };
        responses: {
            /** @description The token */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": (components["schemas"]["Grant"] & {
                        /** @description It is shown this once. */
                        token: string;
                    }) & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    revoke_tokens: {
        parameters: {
            query?: {
                /** @description Only the token with this id. */
                id?: string;
                /** @description Only this user's tokens. */
                user_id?: components["schemas"]["UserId"];
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["TokenChoice"] | null;
            };
        };
        responses: {
            /** @description They no longer work */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description The ids of the tokens. */
                        revoked: string[];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    revoke_token: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                /** @description From the reply that issued the token. */
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description They no longer work */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description The ids of the tokens. */
                        revoked: string[];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    usage: {
        parameters: {
            query?: {
                /** @description Only this user's. */
                user_id?: components["schemas"]["UserId"];
                /** @description The first day, in UTC. */
                from?: string;
                /** @description The last day. */
                to?: string;
                /** @description The most items to return. The default is 1000. */
                limit?: number;
                /** @description The `next_cursor` of the page before. */
                cursor?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        limits: components["schemas"]["Limits"];
                        next_cursor?: string | null;
                        /** @description Of all pages. */
                        total: components["schemas"]["Usage"];
                        usage: components["schemas"]["UsageRecord"][];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    users: {
        parameters: {
            query?: {
                /** @description The most items to return. The default is 1000. */
                limit?: number;
                /** @description The `next_cursor` of the page before. */
                cursor?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description One page */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description Of all pages. */
                        count: number;
                        next_cursor?: string | null;
                        note: string;
                        timestamp: string;
                        users: components["schemas"]["UserId"][];
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
    whoami: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description The caller */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description Whether the server asks for a key at all. */
                        needs_key: boolean;
                        token?: components["schemas"]["Grant"] | null;
                    } & {
                        /** @description Always `success`. */
                        status: string;
                    };
                };
            };
            /** @description An error. Nothing was changed, except that a transcript is kept. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErrorBody"];
                };
            };
        };
    };
}
