from typing import Any

from django.core.management import BaseCommand, CommandError

from support.runtime import doctor


class Command(BaseCommand):
    help = "Try the database, model, email, worker, approvers and each connected service."

    def handle(self, **options: Any) -> None:
        styles = {doctor.Grade.OK: self.style.SUCCESS, doctor.Grade.FAIL: self.style.ERROR}
        failed = []
        for grade, name, finding in doctor.examine():
            mark = styles.get(grade, self.style.WARNING)(f"{grade:<4}")
            self.stdout.write(f"{mark}  {name:<10}  {finding}")
            if grade is doctor.Grade.FAIL:
                failed.append(name)
        if failed:
            raise CommandError(f"Failed: {', '.join(failed)}.")
