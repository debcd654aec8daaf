import counter
from celery import Celery

app = Celery(broker="filesystem://")
app.conf.broker_transport_options = {
    "data_folder_in": "queue",
    "data_folder_out": "queue",
    "polling_interval": 0.05,
}
app.conf.worker_prefetch_multiplier = 100
count = app.task(name="count")(counter.count)
