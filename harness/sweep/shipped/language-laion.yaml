extends: language
common: {backbone: "open_clip:timm/vit_base_patch16_clip_224.laion400m_e32"}
quoted: language-laion
