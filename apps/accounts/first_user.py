import secrets

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from apps.accounts.models import User
from apps.core.errors import InputError


def ensure_first_user(username: str | None = None, password: str | None = None) -> tuple[str, str] | None:
    """Create the superuser if nobody has an account yet, and return the login, to be shown once."""
    if User.objects.exists():
        return None
    user = User(username=username or "admin", is_superuser=True)
    password = password or secrets.token_urlsafe(12)
    user.set_password(password)
    try:
        user.full_clean(validate_unique=False)
        validate_password(password, user)
    except ValidationError as error:
        raise InputError(f"The first account cannot be created. {' '.join(error.messages)}") from error
    try:
        with transaction.atomic():
            user.save()
    except IntegrityError:
        return None  # another server started at the same moment
    return user.username, password
