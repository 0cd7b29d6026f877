from apps.backoffice.screens.augmentation import dialog_preview, robustness, settings, variant_pages, variants

__all__ = ["dialog_preview", "robustness", "settings", "variant_pages", "variants"]
