"""`exportgate serve exportgate_iot.app`"""

from exportgate_iot.platform import Platform

gate = Platform().gate
