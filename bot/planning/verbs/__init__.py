"""One planner for each verb, and what the verbs that make runs share."""
