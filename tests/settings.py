"""The real settings, in a data folder of their own for each test process."""

import atexit
import os
import shutil
import tempfile

os.environ["EVALPLATFORM_DATA_DIR"] = folder = tempfile.mkdtemp(prefix="evalplatform-test-")
atexit.register(shutil.rmtree, folder, ignore_errors=True)

from evalplatform.settings import *  # noqa: E402, F403
from evalplatform.settings import DATABASES  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, because the engine and the live server reach the database from other threads.
    DATABASES["default"]["TEST"] = {"NAME": f"{folder}/test.sqlite3"}
