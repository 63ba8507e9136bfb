"""The IT desk's routes, each with examples of what an employee might write."""

from enum import StrEnum

from support.providers.builtin import desk


class ITRoute(StrEnum):
    PASSWORD = "password"  # noqa: S105
    DIAGNOSE = "diagnose"
    LOST = "lost"
    PROBLEM = "problem"
    NEW_TICKET = "new_ticket"
    TICKET_STATUS = "ticket_status"
    MY_RECORDS = "my_records"
    # These have no examples: only plain words lead to them, never likeness.
    ACCESS = "access"
    RESTART = "restart"
    LOCK = "lock"
    WIPE = "wipe"
    MAYBE_WIPE = "maybe_wipe"


_PHRASES = {
    ITRoute.PASSWORD: """
        I forgot my password | please reset my password | send me a password reset link
        | I can't remember my login | my password has expired | I need a new password
        | I'm locked out of my account | it says my password is wrong | change my password
        | my credentials are rejected | I can't sign in | unlock my account
        | reset the password for a colleague | trouble with my password | help me recover my login
    """,
    ITRoute.DIAGNOSE: """
        my laptop is slow | run a diagnostic on my computer | check the health of my device
        | my machine keeps freezing | how much disk space do I have left | is my laptop encrypted
        | the fan is loud and everything lags | what is wrong with my device | my disk is full
        | can you check my laptop | my computer crashes all the time | show the device's last report
    """,
    ITRoute.LOST: """
        I lost my laptop | my computer was stolen | I left my work phone on the train
        | I can't find my laptop anywhere | somebody took my bag with my tablet in it
        | my device has gone missing
    """,
    ITRoute.PROBLEM: """
        the VPN won't connect | my email isn't working | I can't send or receive mail
        | the printer is jammed | the wifi keeps dropping | my monitor flickers
        | my keyboard is broken | the app shows an error when it starts | my calendar won't sync
        | I have a problem with my mailbox | nobody can hear me on calls | the shared drive is down
        | I can't open the intranet | something is wrong with my inbox | I spilled coffee on it
        | I'm having trouble with the network | there's an issue with my headset
        | I need some software installed | I need a new charger | I can't access the wiki
        | my messages bounce | Outlook keeps crashing | email trouble | I need help with my email
    """,
    ITRoute.NEW_TICKET: """
        open a ticket | please raise a ticket for me | I'd like to log an incident
        | create a support case | file a request with IT | I want to report a fault
        | can you make a new ticket about this | submit an urgent ticket | I need to report an issue
        | start a service request | how do I put in a ticket
    """,
    ITRoute.TICKET_STATUS: """
        what's the status of my ticket | any update on my case | has my ticket been resolved
        | is anyone working on my incident | check on the request I made | show my open tickets
        | did IT answer my ticket yet | where does my issue stand | look up ticket
        | is my ticket still open | which tickets do I have | I'm following up on what I reported
    """,
    ITRoute.MY_RECORDS: """
        show my devices | what laptop is assigned to me | what do I have access to
        | list my access | which systems can I ask for | what is my asset tag
        | what equipment do I have | show everything you have on me | what's in the catalogue
        | do I already have access to it
    """,
    desk.Route.HELP: """
        how do I connect to the VPN | what is the guest wifi password | how do I add a printer
        | what are the rules for passwords | how do I set up two-factor authentication
        | how do I get email on my phone | what is the policy on personal devices
        | where do I download the software | how do access requests work | who approves access
        | what happens when a laptop is wiped | what should I do if a device is lost
        | how do I spot phishing | when are laptops replaced | how do I book a meeting room
        | can I work from abroad | how do I share a folder | how are my files backed up
        | how do I lock my screen | what are IT's opening hours | what's for lunch
    """,
}

EXAMPLES: dict[str, list[str]] = desk.EXAMPLES | {
    route: [phrase.strip() for phrase in phrases.split("|")] for route, phrases in _PHRASES.items()
}
