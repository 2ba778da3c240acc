"""The dialogs that end in an edit of the map."""

from triage.buckets import Bucket
from triage.issue_map import Edit, edits
from triage.issue_map.model import parse_issues, parse_logins
from triage.tui.screens.prompt import Prompt

# Each saves only what was added and removed, not the whole list, so that it can't undo
# what someone else did to the bucket while the dialog was open.


def ask_owners(bucket: Bucket) -> Prompt[Edit]:
    def read(text: str) -> Edit:
        logins = parse_logins([text])
        kept = {login.casefold() for login in logins}
        gone = [login for login in bucket.owners if login.casefold() not in kept]
        new = [login for login in logins if login not in bucket.owners]
        steps = [edits.set_owners(bucket, new, "add"), edits.set_owners(bucket, gone, "remove")]
        return Edit.of(steps, edits.set_owners(bucket, logins).description)

    hint = "GitHub logins. Empty for nobody."
    return Prompt("Assign", bucket.title, hint, read, " ".join(bucket.owners), replace=True)


def ask_issues(bucket: Bucket) -> Prompt[Edit]:
    def read(text: str) -> Edit:
        refs = parse_issues([text])
        gone = [ref for ref in bucket.issues if ref not in refs]
        new = [ref for ref in refs if ref not in bucket.issues]
        steps = [edits.set_issues(bucket, new), edits.set_issues(bucket, gone, "remove")]
        return Edit.of(steps, edits.set_issues(bucket, refs).description)

    hint = "OWNER/REPO#N or a URL. Delete one to unlink it."
    return Prompt("Link", bucket.title, hint, read, "".join(f"{ref} " for ref in bucket.issues))
