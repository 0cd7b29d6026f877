from apps.runs.models import Run
from apps.schedules.models import Delivery
from tests.reports.bots import bot
from tests.schedules.made import make_alert, make_due, make_schedule
from tests.support.processes import wait_until
from tests.support.runs import make_agent, make_set, orders


def test_real_clusters_fire_a_schedule_once_and_its_alert_arrives_by_email_and_webhook(
    installation, serve, mailbox, hook
):
    schedule = make_schedule(make_set(*orders(4)), make_agent(serve(bot(wrong=[1]))), "Nightly")
    make_alert(recipients="team@example.com")
    make_alert(hook.url)
    make_due(schedule, days_ago=3)
    environment = {
        "EVALPLATFORM_SMTP_URL": f"smtp://127.0.0.1:{mailbox.port}",
        "EVALPLATFORM_MAIL_FROM": "tests@example.com",
        "EVALPLATFORM_PUBLIC_URL": "http://localhost:8123",
    }
    for _ in range(2):
        installation.start("worker", "--workers", 1, **environment)
    wait_until(lambda: Delivery.objects.filter(status="sent").count() == 2)

    (message,), (request,) = mailbox.messages, hook.requests
    link = f"http://localhost:8123/runs/{Run.objects.get().pk}/"
    assert (message["Subject"], message["From"]) == ("[evalplatform] Gate missed: Nightly", "tests@example.com")
    assert link in message.get_content()
    assert (request.json["type"], request.json["data"]["url"]) == ("gate_missed", link)
