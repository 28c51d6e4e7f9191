#!/usr/bin/env bash
# The Action's first step: gives as `approver` a person with write access, not the author, who approved the head commit.
# It is a step of its own so that the token is in no process that runs the project's commands.
set -euo pipefail

[[ -n $PULL_NUMBER && -n $INPUT_TOKEN ]] || exit 0
# What is judged is the head commit, or its merge into the base.
[[ $(git rev-parse HEAD) == "$PULL_HEAD" || $(git rev-parse --verify --quiet HEAD^2) == "$PULL_HEAD" ]] || exit 0

get() {
  curl --silent --show-error --fail --max-time 30 --retry 2 --header @- "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$1" \
    <<<"Authorization: Bearer $INPUT_TOKEN"
}

reviews=
for ((page = 1; ; page++)); do
  if ! batch=$(get "pulls/$PULL_NUMBER/reviews?per_page=100&page=$page"); then
    echo "::warning::the reviews could not be read, so none counts; give the job the permission pull-requests: read"
    exit 0
  fi
  reviews+=$batch
  (($(jq length <<<"$batch") == 100)) || break
done

# They are listed oldest first, and a comment leaves a person's verdict as it was.
approvers=$(jq --raw-output --slurp --arg head "$PULL_HEAD" --arg author "$PULL_AUTHOR" '
  add | map(select(.user.type == "User" and .user.login != $author and .state != "COMMENTED" and .state != "PENDING"))
  | group_by(.user.login)[] | last | select(.state == "APPROVED" and .commit_id == $head) | .user.login' <<<"$reviews")

for login in $approvers; do
  if [[ $(get "collaborators/$login/permission" | jq --raw-output .permission) =~ ^(admin|write)$ ]]; then
    echo "approver=$login" >>"$GITHUB_OUTPUT"
    break
  fi
done
