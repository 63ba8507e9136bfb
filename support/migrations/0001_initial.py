import uuid

import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import support.models.articles
import support.models.calls


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Article",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(allow_unicode=True, max_length=200, unique=True)),
                ("title", models.CharField(max_length=300)),
                ("body", models.TextField(help_text="Markdown.")),
                (
                    "audience",
                    models.CharField(
                        choices=[("customers", "Customers"), ("employees", "Employees")],
                        default="customers",
                        max_length=10,
                    ),
                ),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "revision",
                    models.BigIntegerField(
                        default=support.models.articles.new_revision, editable=False
                    ),
                ),
            ],
            options={
                "ordering": ["title"],
            },
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("action", models.CharField(max_length=40)),
                ("data", models.JSONField(default=dict)),
            ],
            options={
                "verbose_name_plural": "audit log",
                "ordering": ["id"],
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="Controls",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("is_paused", models.BooleanField(default=False)),
                ("spend_day", models.DateField(blank=True, null=True)),
                ("spent_microdollars", models.PositiveBigIntegerField(default=0)),
                ("warned_day", models.DateField(blank=True, null=True)),
                ("worker_seen_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "verbose_name_plural": "controls",
                "permissions": [("pause_agent", "Can pause and resume the agent")],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveSmallIntegerField()),
                ("approve", models.BooleanField()),
                ("edited_input", models.JSONField(blank=True, null=True)),
                (
                    "reason",
                    models.TextField(
                        blank=True, help_text="The customer and the model may see this."
                    ),
                ),
                ("note", models.TextField(blank=True, help_text="For staff only.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Device",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "tag",
                    models.CharField(
                        help_text="What people call it, such as LT-100.", max_length=64
                    ),
                ),
                ("model", models.CharField(blank=True, max_length=200)),
                (
                    "state",
                    models.CharField(
                        choices=[("in_use", "In use"), ("locked", "Locked"), ("wiped", "Wiped")],
                        default="in_use",
                        max_length=8,
                    ),
                ),
                (
                    "fleet_id",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="If Fleet manages it.",
                        null=True,
                        unique=True,
                        verbose_name="Fleet host id",
                    ),
                ),
                (
                    "reported_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="last report"),
                ),
                (
                    "os",
                    models.CharField(blank=True, max_length=200, verbose_name="operating system"),
                ),
                (
                    "disk_free_percent",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        null=True,
                        validators=[django.core.validators.MaxValueValidator(100)],
                    ),
                ),
                (
                    "uptime_days",
                    models.PositiveSmallIntegerField(
                        blank=True, null=True, verbose_name="days since restart"
                    ),
                ),
                (
                    "is_encrypted",
                    models.BooleanField(blank=True, null=True, verbose_name="disk encrypted"),
                ),
            ],
            options={
                "ordering": ["tag"],
            },
        ),
        migrations.CreateModel(
            name="Email",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("to", models.EmailField(max_length=254)),
                ("subject", models.CharField(max_length=200)),
                ("body", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "due_at",
                    models.DateTimeField(blank=True, default=django.utils.timezone.now, null=True),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("sent_at", models.DateTimeField(blank=True, null=True)),
                ("error", models.CharField(blank=True, max_length=300)),
            ],
            options={
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("granting", "Being granted"),
                            ("active", "Active"),
                            ("revoking", "Being revoked"),
                            ("revoked", "Revoked"),
                            ("cancelled", "Never granted"),
                        ],
                        default="granting",
                        max_length=10,
                    ),
                ),
                (
                    "directory",
                    models.CharField(
                        choices=[
                            ("by_hand", "By hand: a task for IT"),
                            ("ldap", "LDAP group"),
                            ("scim", "SCIM group"),
                        ],
                        max_length=8,
                    ),
                ),
                ("group", models.CharField(blank=True, max_length=500)),
                ("email", models.EmailField(max_length=254)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "revoked_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="revocation asked"),
                ),
                ("revoke_due_at", models.DateTimeField(blank=True, db_index=True, null=True)),
            ],
            options={
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="Handoff",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("customer_request", "Asked for a person"),
                            ("legal_or_threat", "Legal matter or threat"),
                            ("cannot_resolve", "The agent could not help"),
                            ("hop_limit", "Too many steps"),
                            ("refusal", "The model refused"),
                            ("model_failure", "The model failed"),
                            ("too_long", "Conversation too long"),
                            ("expired", "A request expired"),
                            ("action_failed", "An approved action failed"),
                            ("agent_paused", "The agent is paused"),
                            ("spend_limit", "Daily spend reached"),
                            ("taken_over", "Taken over by staff"),
                        ],
                        max_length=20,
                    ),
                ),
                ("summary", models.TextField(blank=True)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("closed_at", models.DateTimeField(blank=True, null=True)),
                (
                    "alerts_sent",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="Emails to staff so far."
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("user", "User"),
                            ("assistant", "Assistant"),
                            ("staff", "Staff"),
                            ("notice", "Notice"),
                        ],
                        max_length=10,
                    ),
                ),
                ("text", models.TextField()),
                (
                    "sources",
                    models.JSONField(
                        blank=True, default=list, help_text="Articles used: title, url."
                    ),
                ),
                (
                    "for_model",
                    models.TextField(
                        blank=True, help_text="What a notice tells the model, if any."
                    ),
                ),
                (
                    "is_unread",
                    models.BooleanField(default=False, help_text="Not yet in the model's history."),
                ),
                ("idempotency_key", models.CharField(blank=True, max_length=255)),
                ("revision", models.PositiveIntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Order",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.CharField(max_length=64, unique=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("processing", "Processing"),
                            ("shipped", "Shipped"),
                            ("delivered", "Delivered"),
                            ("cancelled", "Cancelled"),
                        ],
                        max_length=12,
                    ),
                ),
                ("total", models.DecimalField(decimal_places=3, max_digits=15)),
                ("currency", models.CharField(max_length=3)),
                (
                    "items",
                    models.JSONField(
                        blank=True, default=list, help_text="Each has a name and a quantity."
                    ),
                ),
                ("tracking", models.CharField(blank=True, max_length=300)),
                (
                    "refunded_elsewhere",
                    models.DecimalField(decimal_places=3, default=0, max_digits=15),
                ),
                (
                    "refunded_reported",
                    models.DecimalField(
                        decimal_places=3,
                        default=0,
                        help_text="By other systems; ours may be in it.",
                        max_digits=15,
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="placed"),
                ),
                (
                    "delivered_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="delivered"),
                ),
                (
                    "synced_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When we last heard of it."
                    ),
                ),
                (
                    "source_updated_at",
                    models.DateTimeField(blank=True, help_text="By a feed's clock.", null=True),
                ),
            ],
            options={
                "permissions": [
                    ("read_own_orders", "Can have the agent read their orders"),
                    ("request_refund", "Can ask for a refund"),
                    ("import_orders", "Can import orders and payments"),
                ],
            },
        ),
        migrations.CreateModel(
            name="PasswordLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("is_for_directory", models.BooleanField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField()),
                ("used_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Payment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("amount", models.DecimalField(decimal_places=3, max_digits=15)),
                ("reference", models.CharField(blank=True, db_index=True, max_length=255)),
                ("paid_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "is_implied",
                    models.BooleanField(
                        default=False, help_text="Only the order says that it was."
                    ),
                ),
                (
                    "refunded_reported",
                    models.DecimalField(
                        decimal_places=3,
                        default=0,
                        help_text="By the payment service's export.",
                        max_digits=15,
                    ),
                ),
            ],
            options={
                "ordering": ["paid_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="Prompt",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("system", models.TextField()),
                ("tools", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Refund",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("amount", models.DecimalField(decimal_places=3, max_digits=15)),
                ("reason", models.TextField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("approved", "Approved, not yet sent"),
                            ("owed", "Owed, for staff to pay"),
                            ("pending", "On its way"),
                            ("succeeded", "Paid"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                            ("unknown", "Outcome unknown"),
                        ],
                        default="approved",
                        max_length=10,
                    ),
                ),
                ("idempotency_key", models.CharField(max_length=64, unique=True)),
                (
                    "reference",
                    models.CharField(blank=True, help_text="Of the payment out.", max_length=255),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("paid_at", models.DateTimeField(blank=True, null=True)),
                (
                    "alerts_sent",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="Emails to staff so far."
                    ),
                ),
                ("poll_at", models.DateTimeField(blank=True, db_index=True, null=True)),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="Rule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True)),
                (
                    "priority",
                    models.IntegerField(
                        help_text="Lowest first; the first rule that matches decides."
                    ),
                ),
                ("tool", models.CharField(db_index=True, max_length=128)),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("allow", "allow"),
                            ("deny", "deny"),
                            ("ask", "ask"),
                            ("confirm", "confirm"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "max_amount",
                    models.DecimalField(
                        blank=True,
                        decimal_places=3,
                        help_text="The most that this call may ask.",
                        max_digits=15,
                        null=True,
                    ),
                ),
                ("currency", models.CharField(blank=True, max_length=3)),
                (
                    "arguments",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text='A value, a list of values, or bounds: {"name": {"min": "1", "max": "20"}}.',
                    ),
                ),
                (
                    "facts",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text='A value, a list of values, or bounds: {"name": {"min": "1", "max": "20"}}.',
                    ),
                ),
                (
                    "approvals",
                    models.PositiveSmallIntegerField(
                        default=1, help_text="How many different people."
                    ),
                ),
                (
                    "expires_hours",
                    models.FloatField(default=72, help_text="How long a request may wait."),
                ),
                (
                    "daily_cap",
                    models.DecimalField(
                        blank=True,
                        decimal_places=3,
                        help_text="For all customers together.",
                        max_digits=15,
                        null=True,
                    ),
                ),
                (
                    "daily_cap_per_customer",
                    models.DecimalField(blank=True, decimal_places=3, max_digits=15, null=True),
                ),
            ],
            options={
                "ordering": ["priority", "name"],
                "permissions": [
                    ("edit_shop_rules", "Can edit the shop's rules"),
                    ("edit_it_rules", "Can edit the IT desk's rules"),
                ],
            },
        ),
        migrations.CreateModel(
            name="SlackCard",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "verdict",
                    models.CharField(
                        help_text="The verdict that it was posted for.", max_length=10
                    ),
                ),
                ("channel", models.CharField(blank=True, max_length=32)),
                ("ts", models.CharField(blank=True, max_length=32)),
                (
                    "revision",
                    models.PositiveIntegerField(default=0, help_text="Of the call, as last drawn."),
                ),
                ("is_final", models.BooleanField(default=False)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SlackEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("lane", models.CharField(max_length=80)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                (
                    "due_at",
                    models.DateTimeField(blank=True, default=django.utils.timezone.now, null=True),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("channel", models.CharField(blank=True, max_length=32)),
                ("thread_ts", models.CharField(blank=True, max_length=32)),
                ("slack_user", models.CharField(blank=True, max_length=32)),
                ("text", models.TextField(blank=True)),
                ("key", models.CharField(max_length=120, unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("direct", "Direct"),
                            ("mention", "Mention"),
                            ("follow_up", "Follow Up"),
                            ("approve", "Approve"),
                            ("decline", "Decline"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "button",
                    models.CharField(
                        blank=True, help_text="A call's id and version.", max_length=40
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SlackPost",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("lane", models.CharField(max_length=80)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                (
                    "due_at",
                    models.DateTimeField(blank=True, default=django.utils.timezone.now, null=True),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("channel", models.CharField(blank=True, max_length=32)),
                ("thread_ts", models.CharField(blank=True, max_length=32)),
                ("slack_user", models.CharField(blank=True, max_length=32)),
                ("text", models.TextField(blank=True)),
                ("mark", models.UUIDField(default=uuid.uuid4)),
                ("may_have_gone", models.BooleanField(default=False)),
                ("blocks", models.JSONField(blank=True, default=list)),
                ("error", models.CharField(blank=True, max_length=300)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SlackThread",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slack_user", models.CharField(blank=True, max_length=32)),
                ("channel", models.CharField(blank=True, max_length=32)),
                ("thread_ts", models.CharField(blank=True, max_length=32)),
                ("direct_channel", models.CharField(blank=True, max_length=32)),
                ("direct_ts", models.CharField(blank=True, max_length=32)),
                (
                    "revision",
                    models.PositiveIntegerField(
                        default=0, help_text="Of the run, as last relayed."
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SpentToken",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SupportRun",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "desk",
                    models.CharField(
                        choices=[("shop", "Shop"), ("it", "IT")], default="shop", max_length=8
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("awaiting_approval", "Awaiting Approval"),
                            ("handed_off", "Handed Off"),
                            ("closed", "Closed"),
                        ],
                        default="active",
                        max_length=20,
                    ),
                ),
                ("title", models.CharField(blank=True, max_length=80)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                (
                    "updated_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("revision", models.PositiveIntegerField(default=0)),
                (
                    "rating",
                    models.PositiveSmallIntegerField(
                        blank=True, help_text="From 1 to 5.", null=True
                    ),
                ),
                (
                    "erased_at",
                    models.DateTimeField(blank=True, help_text="Its text is gone.", null=True),
                ),
                ("briefing", models.TextField(blank=True)),
                (
                    "mark",
                    models.CharField(help_text="The secret that marks our notices.", max_length=32),
                ),
                (
                    "has_unread",
                    models.BooleanField(default=False, help_text="A message awaits its turn."),
                ),
                (
                    "has_news",
                    models.BooleanField(
                        default=False, help_text="Something new calls for an answer."
                    ),
                ),
                (
                    "awaits_model",
                    models.BooleanField(default=False, help_text="The last turn is unanswered."),
                ),
                ("hops", models.PositiveSmallIntegerField(default=0)),
                (
                    "context_tokens",
                    models.PositiveIntegerField(default=0, help_text="As of the last hop."),
                ),
                ("failures", models.PositiveSmallIntegerField(default=0)),
                ("failing_since", models.DateTimeField(blank=True, null=True)),
                (
                    "overruled",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="What the model may not ask again until told to.",
                    ),
                ),
                ("has_read_others_text", models.BooleanField(default=False)),
                (
                    "holds_records",
                    models.BooleanField(
                        default=False,
                        help_text="It has shown records that do not belong in a shared channel.",
                    ),
                ),
                (
                    "unseen_since",
                    models.DateTimeField(
                        blank=True,
                        help_text="News from staff that the person has not seen.",
                        null=True,
                    ),
                ),
                ("due_at", models.DateTimeField(blank=True, null=True)),
                ("lease_token", models.CharField(blank=True, max_length=32)),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "verbose_name": "conversation",
                "permissions": [
                    ("view_shop_desk", "Can see the shop desk"),
                    ("work_shop_desk", "Can decide and reply on the shop desk"),
                    ("view_it_desk", "Can see the IT desk"),
                    ("work_it_desk", "Can decide and reply on the IT desk"),
                    ("use_it_desk", "Can ask the IT desk for help"),
                ],
            },
        ),
        migrations.CreateModel(
            name="System",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "directory",
                    models.CharField(
                        choices=[
                            ("by_hand", "By hand: a task for IT"),
                            ("ldap", "LDAP group"),
                            ("scim", "SCIM group"),
                        ],
                        default="by_hand",
                        max_length=8,
                        verbose_name="granted through",
                    ),
                ),
                (
                    "group",
                    models.CharField(
                        blank=True,
                        help_text="An LDAP group's DN, or a SCIM group's display name.",
                        max_length=500,
                    ),
                ),
                (
                    "is_offered",
                    models.BooleanField(
                        default=True, help_text="Untick to stop requests.", verbose_name="offered"
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Ticket",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("request", "Request"),
                            ("grant", "Grant access"),
                            ("revoke", "Revoke access"),
                            ("restart", "Restart a device"),
                            ("lock", "Lock a device"),
                            ("wipe", "Wipe a device"),
                        ],
                        default="request",
                        max_length=8,
                    ),
                ),
                ("title", models.CharField(max_length=400)),
                ("description", models.TextField(blank=True)),
                (
                    "priority",
                    models.CharField(
                        choices=[
                            ("low", "Low"),
                            ("normal", "Normal"),
                            ("high", "High"),
                            ("urgent", "Urgent"),
                        ],
                        default="normal",
                        max_length=8,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("in_progress", "In progress"),
                            ("done", "Done"),
                            ("not_done", "Closed, not done"),
                        ],
                        default="open",
                        max_length=12,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("closed_at", models.DateTimeField(blank=True, null=True)),
                (
                    "alerts_sent",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="Emails to staff so far."
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="TicketNote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField()),
                (
                    "is_private",
                    models.BooleanField(help_text="For IT staff only; the model never reads it."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["id"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ToolCall",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=support.models.calls.new_call_id,
                        editable=False,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=128)),
                (
                    "input",
                    models.JSONField(help_text="The arguments as they stand now.", null=True),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("denied", "Denied"),
                            ("pending", "Pending"),
                            ("declined", "Declined"),
                            ("expired", "Expired"),
                            ("cancelled", "Cancelled"),
                            ("approved", "Approved"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("unknown", "Unknown"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "is_action",
                    models.BooleanField(default=False, help_text="People see a card for it."),
                ),
                ("proposal", models.JSONField(default=dict)),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("allow", "allow"),
                            ("deny", "deny"),
                            ("ask", "ask"),
                            ("confirm", "confirm"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "gate",
                    models.CharField(
                        choices=[
                            ("tool", "tool"),
                            ("permission", "permission"),
                            ("arguments", "arguments"),
                            ("check", "check"),
                            ("policy", "policy"),
                        ],
                        max_length=12,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("rule_name", models.CharField(blank=True, max_length=200)),
                ("summary", models.TextField(blank=True)),
                ("subject", models.CharField(blank=True, max_length=300)),
                ("facts", models.JSONField(default=dict)),
                ("approver_group", models.CharField(blank=True, max_length=150)),
                ("approvals_needed", models.PositiveSmallIntegerField(default=0)),
                (
                    "version",
                    models.PositiveSmallIntegerField(default=1, help_text="Each edit adds one."),
                ),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                (
                    "alerts_sent",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="Emails to staff so far."
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("attempted_at", models.DateTimeField(blank=True, null=True)),
                ("retry_at", models.DateTimeField(blank=True, null=True)),
                (
                    "result",
                    models.TextField(blank=True, help_text="The outcome for the model, as JSON."),
                ),
                (
                    "outcome",
                    models.TextField(blank=True, help_text="The outcome in words, for people."),
                ),
                (
                    "awaits_staff",
                    models.BooleanField(default=False, help_text="It left staff a task to do."),
                ),
                (
                    "found_nothing",
                    models.BooleanField(default=False, help_text="It searched in vain."),
                ),
                (
                    "told",
                    models.CharField(
                        choices=[
                            ("nothing", "Nothing"),
                            ("waiting", "Waiting"),
                            ("outcome", "Outcome"),
                        ],
                        default="nothing",
                        max_length=8,
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "verbose_name": "request",
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("role", models.CharField(max_length=10)),
                ("parts", models.TextField()),
                ("native", models.TextField(blank=True)),
                (
                    "is_discarded",
                    models.BooleanField(default=False, help_text="Paid for, but not in history."),
                ),
                ("model", models.CharField(blank=True, max_length=200)),
                ("stop", models.CharField(blank=True, max_length=20)),
                ("input_tokens", models.PositiveIntegerField(default=0)),
                ("output_tokens", models.PositiveIntegerField(default=0)),
                ("cache_read_tokens", models.PositiveIntegerField(default=0)),
                ("cache_write_tokens", models.PositiveIntegerField(default=0)),
                ("microdollars", models.PositiveBigIntegerField(default=0)),
                ("milliseconds", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("content", models.BinaryField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="AddedTool",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                ("server", models.CharField(blank=True, max_length=64)),
                ("remote_name", models.TextField(blank=True)),
                ("description", models.TextField(blank=True)),
                ("schema", models.TextField(help_text="JSON as text, since jsonb reorders keys.")),
                ("digest", models.CharField(max_length=64)),
                ("is_present", models.BooleanField(default=True)),
                (
                    "audience",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("customers", "Customers"),
                            ("employees", "Employees"),
                            ("it_admins", "IT admins"),
                        ],
                        max_length=10,
                    ),
                ),
                ("allowed_digest", models.CharField(blank=True, max_length=64)),
                ("vectors", models.BinaryField(default=b"")),
            ],
            options={
                "verbose_name": "tool",
                "ordering": ["name"],
                "permissions": [("allow_tools", "Can allow added tools and turn them off")],
                "default_permissions": ["view"],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            ("audience__in", ["", "customers", "employees", "it_admins"])
                        ),
                        name="addedtool_known_audience",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="ArticleVectors",
            fields=[
                (
                    "article",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="support.article",
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                ("vectors", models.BinaryField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddIndex(
            model_name="article",
            index=models.Index(fields=["audience", "revision"], name="article_revisions"),
        ),
        migrations.AddConstraint(
            model_name="article",
            constraint=models.CheckConstraint(
                condition=models.Q(("audience__in", ["customers", "employees"])),
                name="article_known_audience",
            ),
        ),
        migrations.AddField(
            model_name="auditentry",
            name="actor",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddConstraint(
            model_name="controls",
            constraint=models.CheckConstraint(
                condition=models.Q(("id", 1)), name="one_row_of_controls"
            ),
        ),
        migrations.AddField(
            model_name="decision",
            name="staff",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="device",
            name="owner",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="devices",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddIndex(
            model_name="email",
            index=models.Index(fields=["to", "created_at"], name="email_by_address"),
        ),
        migrations.AddIndex(
            model_name="email",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="email_due"
            ),
        ),
        migrations.AddField(
            model_name="grant",
            name="approved_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="grant",
            name="revoked_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="grant",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="grants",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="handoff",
            name="claimed_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="author",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="order",
            name="customer",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="orders",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="passwordlink",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="payment",
            name="order",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="payments",
                to="support.order",
            ),
        ),
        migrations.AddField(
            model_name="refund",
            name="approved_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="refund",
            name="claimed_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="refund",
            name="order",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="refunds",
                to="support.order",
            ),
        ),
        migrations.AddField(
            model_name="refund",
            name="payment",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="refunds",
                to="support.payment",
            ),
        ),
        migrations.AddField(
            model_name="rule",
            name="approver_group",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="auth.group",
            ),
        ),
        migrations.AddField(
            model_name="rule",
            name="caller_group",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="auth.group",
            ),
        ),
        migrations.AddIndex(
            model_name="slackevent",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)),
                fields=["lane"],
                name="slack_event_waiting",
            ),
        ),
        migrations.AddField(
            model_name="slackpost",
            name="card",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="posts",
                to="support.slackcard",
            ),
        ),
        migrations.AddField(
            model_name="slackpost",
            name="thread",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="posts",
                to="support.slackthread",
            ),
        ),
        migrations.AddField(
            model_name="supportrun",
            name="customer",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="runs",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="supportrun",
            name="prompt",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="support.prompt",
            ),
        ),
        migrations.AddField(
            model_name="slackthread",
            name="run",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="slack_thread",
                to="support.supportrun",
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="run",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="messages",
                to="support.supportrun",
            ),
        ),
        migrations.AddField(
            model_name="handoff",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="handoffs",
                to="support.supportrun",
            ),
        ),
        migrations.AddField(
            model_name="auditentry",
            name="run",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="audit_entries",
                to="support.supportrun",
            ),
        ),
        migrations.CreateModel(
            name="Overview",
            fields=[],
            options={
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("support.supportrun",),
        ),
        migrations.AddConstraint(
            model_name="system",
            constraint=models.CheckConstraint(
                condition=models.Q(("directory__in", ["by_hand", "ldap", "scim"])),
                name="system_known_directory",
            ),
        ),
        migrations.AddConstraint(
            model_name="system",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"),
                name="one_system_a_name",
                violation_error_message="A system with this name exists.",
            ),
        ),
        migrations.AddConstraint(
            model_name="system",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("directory", "by_hand"),
                    models.Q(("group", ""), _negated=True),
                    _connector="OR",
                ),
                name="directory_needs_a_group",
                violation_error_message="Name the group that gives this access.",
            ),
        ),
        migrations.AddField(
            model_name="grant",
            name="system",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="grants",
                to="support.system",
            ),
        ),
        migrations.AddField(
            model_name="ticket",
            name="claimed_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="ticket",
            name="device",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="tickets",
                to="support.device",
            ),
        ),
        migrations.AddField(
            model_name="ticket",
            name="grant",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="tickets",
                to="support.grant",
            ),
        ),
        migrations.AddField(
            model_name="ticket",
            name="requester",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="tickets",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="ticketnote",
            name="author",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="ticketnote",
            name="ticket",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="notes",
                to="support.ticket",
            ),
        ),
        migrations.AddField(
            model_name="toolcall",
            name="caller",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="toolcall",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="calls",
                to="support.supportrun",
            ),
        ),
        migrations.AddField(
            model_name="ticket",
            name="call",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="ticket",
                to="support.toolcall",
            ),
        ),
        migrations.AddField(
            model_name="slackcard",
            name="call",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="slack_cards",
                to="support.toolcall",
            ),
        ),
        migrations.AddField(
            model_name="refund",
            name="call",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="refund",
                to="support.toolcall",
            ),
        ),
        migrations.AddField(
            model_name="passwordlink",
            name="call",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="support.toolcall"
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="call",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="support.toolcall",
            ),
        ),
        migrations.AddField(
            model_name="grant",
            name="call",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="grant",
                to="support.toolcall",
            ),
        ),
        migrations.AddField(
            model_name="decision",
            name="call",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="decisions",
                to="support.toolcall",
            ),
        ),
        migrations.AddField(
            model_name="auditentry",
            name="call",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="audit_entries",
                to="support.toolcall",
            ),
        ),
        migrations.AddField(
            model_name="turn",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="turns",
                to="support.supportrun",
            ),
        ),
        migrations.AddField(
            model_name="toolcall",
            name="turn",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="calls",
                to="support.turn",
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddConstraint(
            model_name="device",
            constraint=models.CheckConstraint(
                condition=models.Q(("state__in", ["in_use", "locked", "wiped"])),
                name="device_known_state",
            ),
        ),
        migrations.AddConstraint(
            model_name="device",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("tag"),
                name="one_device_a_tag",
                violation_error_message="A device with this tag exists.",
            ),
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(fields=["customer", "-created_at"], name="order_by_customer"),
        ),
        migrations.AddConstraint(
            model_name="order",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("status__in", ["processing", "shipped", "delivered", "cancelled"])
                ),
                name="order_known_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="order",
            constraint=models.CheckConstraint(
                condition=models.Q(("refunded_elsewhere__gte", 0), ("total__gte", 0)),
                name="order_amounts_not_negative",
            ),
        ),
        migrations.AddConstraint(
            model_name="order",
            constraint=models.CheckConstraint(
                condition=models.Q(("currency", django.db.models.functions.text.Upper("currency"))),
                name="order_currency_in_capitals",
            ),
        ),
        migrations.AddConstraint(
            model_name="payment",
            constraint=models.CheckConstraint(
                condition=models.Q(("amount__gt", 0)), name="payment_is_positive"
            ),
        ),
        migrations.AddConstraint(
            model_name="payment",
            constraint=models.UniqueConstraint(
                condition=models.Q(("reference", ""), _negated=True),
                fields=("order", "reference"),
                name="payment_recorded_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="rule",
            constraint=models.CheckConstraint(
                condition=models.Q(("verdict__in", ["allow", "deny", "ask", "confirm"])),
                name="rule_known_verdict",
            ),
        ),
        migrations.AddConstraint(
            model_name="rule",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("verdict", "ask"), _negated=True),
                    models.Q(("approvals__gte", 1), ("approver_group__isnull", False)),
                    _connector="OR",
                ),
                name="rule_asks_someone",
                violation_error_message="A rule that asks needs a group and at least one person.",
            ),
        ),
        migrations.AddConstraint(
            model_name="rule",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("daily_cap__isnull", True), ("daily_cap_per_customer__isnull", True)),
                    models.Q(("verdict", "allow"), models.Q(("currency", ""), _negated=True)),
                    _connector="OR",
                ),
                name="rule_caps_what_it_allows",
                violation_error_message="Only a rule that allows, in one currency, can have a cap.",
            ),
        ),
        migrations.AddIndex(
            model_name="slackpost",
            index=models.Index(fields=["lane"], name="slack_post_by_lane"),
        ),
        migrations.AddIndex(
            model_name="supportrun",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="run_due"
            ),
        ),
        migrations.AddIndex(
            model_name="supportrun",
            index=models.Index(
                condition=models.Q(("unseen_since__isnull", False)),
                fields=["unseen_since"],
                name="run_unseen",
            ),
        ),
        migrations.AddIndex(
            model_name="supportrun",
            index=models.Index(fields=["customer", "-updated_at"], name="run_by_customer"),
        ),
        migrations.AddIndex(
            model_name="supportrun",
            index=models.Index(fields=["status", "updated_at"], name="run_by_status"),
        ),
        migrations.AddIndex(
            model_name="supportrun",
            index=models.Index(
                fields=["created_at", "desk", "status", "rating", "id"], name="run_figures"
            ),
        ),
        migrations.AddConstraint(
            model_name="supportrun",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("status__in", ["active", "awaiting_approval", "handed_off", "closed"])
                ),
                name="supportrun_known_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="supportrun",
            constraint=models.CheckConstraint(
                condition=models.Q(("desk__in", ["shop", "it"])), name="supportrun_known_desk"
            ),
        ),
        migrations.AddConstraint(
            model_name="supportrun",
            constraint=models.CheckConstraint(
                condition=models.Q(("rating__range", (1, 5))), name="rating_in_range"
            ),
        ),
        migrations.AddIndex(
            model_name="slackthread",
            index=models.Index(fields=["channel", "thread_ts"], name="slack_thread_by_place"),
        ),
        migrations.AddIndex(
            model_name="slackthread",
            index=models.Index(
                fields=["direct_channel", "direct_ts"], name="slack_thread_by_direct"
            ),
        ),
        migrations.AddIndex(
            model_name="handoff",
            index=models.Index(
                condition=models.Q(("closed_at", None)), fields=["created_at"], name="handoff_open"
            ),
        ),
        migrations.AddConstraint(
            model_name="handoff",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "reason__in",
                        [
                            "customer_request",
                            "legal_or_threat",
                            "cannot_resolve",
                            "hop_limit",
                            "refusal",
                            "model_failure",
                            "too_long",
                            "expired",
                            "action_failed",
                            "agent_paused",
                            "spend_limit",
                            "taken_over",
                        ],
                    )
                ),
                name="handoff_known_reason",
            ),
        ),
        migrations.AddConstraint(
            model_name="handoff",
            constraint=models.UniqueConstraint(
                condition=models.Q(("closed_at__isnull", True)),
                fields=("run",),
                name="one_open_handoff",
            ),
        ),
        migrations.AddIndex(
            model_name="ticket",
            index=models.Index(fields=["status", "created_at"], name="ticket_by_status"),
        ),
        migrations.AddConstraint(
            model_name="ticket",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("kind__in", ["request", "grant", "revoke", "restart", "lock", "wipe"])
                ),
                name="ticket_known_kind",
            ),
        ),
        migrations.AddConstraint(
            model_name="ticket",
            constraint=models.CheckConstraint(
                condition=models.Q(("status__in", ["open", "in_progress", "done", "not_done"])),
                name="ticket_known_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="ticket",
            constraint=models.CheckConstraint(
                condition=models.Q(("priority__in", ["low", "normal", "high", "urgent"])),
                name="ticket_known_priority",
            ),
        ),
        migrations.AddIndex(
            model_name="slackcard",
            index=models.Index(
                condition=models.Q(("is_final", False)), fields=["call"], name="slack_card_open"
            ),
        ),
        migrations.AddConstraint(
            model_name="slackcard",
            constraint=models.UniqueConstraint(
                fields=("call", "verdict"), name="one_card_a_verdict"
            ),
        ),
        migrations.AddIndex(
            model_name="refund",
            index=models.Index(fields=["status", "created_at"], name="refund_by_status"),
        ),
        migrations.AddConstraint(
            model_name="refund",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "status__in",
                        [
                            "approved",
                            "owed",
                            "pending",
                            "succeeded",
                            "failed",
                            "cancelled",
                            "unknown",
                        ],
                    )
                ),
                name="refund_known_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="refund",
            constraint=models.CheckConstraint(
                condition=models.Q(("amount__gt", 0)), name="refund_is_positive"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["run", "revision"], name="message_by_run"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("author__isnull", False)),
                fields=["author", "created_at"],
                name="message_by_author",
            ),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.CheckConstraint(
                condition=models.Q(("role__in", ["user", "assistant", "staff", "notice"])),
                name="message_known_role",
            ),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.CheckConstraint(
                condition=models.Q(("text", ""), _negated=True), name="message_not_blank"
            ),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key", ""), _negated=True),
                fields=("author", "idempotency_key"),
                name="message_sent_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("status__in", ["granting", "active", "revoking", "revoked", "cancelled"])
                ),
                name="grant_known_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ["granting", "active", "revoking"])),
                fields=("user", "system"),
                name="one_live_grant",
            ),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.UniqueConstraint(
                fields=("call", "version", "staff", "approve"), name="one_answer_a_person"
            ),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("approve", True), models.Q(("reason", ""), _negated=True), _connector="OR"
                ),
                name="decline_has_a_reason",
            ),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(
                condition=models.Q(("role", "assistant")),
                fields=[
                    "run",
                    "input_tokens",
                    "output_tokens",
                    "cache_read_tokens",
                    "cache_write_tokens",
                    "microdollars",
                    "role",
                ],
                name="turn_usage",
            ),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.CheckConstraint(
                condition=models.Q(("role__in", ["user", "assistant"])), name="turn_known_role"
            ),
        ),
        migrations.AddIndex(
            model_name="toolcall",
            index=models.Index(fields=["state", "created_at"], name="call_by_state"),
        ),
        migrations.AddIndex(
            model_name="toolcall",
            index=models.Index(fields=["subject"], name="call_by_subject"),
        ),
        migrations.AddIndex(
            model_name="toolcall",
            index=models.Index(
                condition=models.Q(("is_action", True)),
                fields=[
                    "created_at",
                    "run",
                    "name",
                    "state",
                    "verdict",
                    "version",
                    "expires_at",
                    "decided_at",
                    "is_action",
                ],
                name="call_figures",
            ),
        ),
        migrations.AddIndex(
            model_name="toolcall",
            index=models.Index(
                condition=models.Q(("is_action", True)),
                fields=["run", "verdict", "expires_at", "is_action"],
                name="action_by_run",
            ),
        ),
        migrations.AddIndex(
            model_name="toolcall",
            index=models.Index(
                condition=models.Q(("found_nothing", True)),
                fields=["created_at"],
                name="call_found_nothing",
            ),
        ),
        migrations.AddConstraint(
            model_name="toolcall",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "state__in",
                        [
                            "denied",
                            "pending",
                            "declined",
                            "expired",
                            "cancelled",
                            "approved",
                            "running",
                            "succeeded",
                            "failed",
                            "unknown",
                        ],
                    )
                ),
                name="toolcall_known_state",
            ),
        ),
        migrations.AddConstraint(
            model_name="toolcall",
            constraint=models.CheckConstraint(
                condition=models.Q(("verdict__in", ["allow", "deny", "ask", "confirm"])),
                name="toolcall_known_verdict",
            ),
        ),
        migrations.AddConstraint(
            model_name="toolcall",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("state", "pending"), _negated=True),
                    ("verdict__in", ["ask", "confirm"]),
                    _connector="OR",
                ),
                name="call_waits_only_when_asked",
            ),
        ),
        migrations.AddConstraint(
            model_name="toolcall",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("state__in", ["approved", "running", "succeeded"]),
                    ("verdict", "deny"),
                    _negated=True,
                ),
                name="denied_call_never_runs",
            ),
        ),
    ]
